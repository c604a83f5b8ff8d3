package pane

import "panemesh/api"

// Each Pane gets ten ports, from a range that begins at firstPort.
const (
	firstPort    = 3000
	portsPerPane = 10
	usualRanges  = 600
)

// freePort returns the first port of a range that no other Pane has. It starts looking at a place that the id gives.
func freePort(id string, others []api.PaneRecord) int {
	taken := map[int]bool{}
	for _, pane := range others {
		taken[pane.Port] = true
	}
	var hash int32
	for _, b := range []byte(id) {
		hash = 31*hash + int32(b)
	}
	start := int(max(int64(hash), -int64(hash)) % usualRanges)
	for i := 0; ; i++ {
		slot := i
		if i < usualRanges {
			slot = (start + i) % usualRanges
		}
		if port := firstPort + portsPerPane*slot; !taken[port] {
			return port
		}
	}
}
