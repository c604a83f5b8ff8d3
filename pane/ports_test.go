package pane

import (
	"net"
	"strconv"
	"testing"

	"panemesh/api"
)

func TestPortRangesNeverCollide(t *testing.T) {
	busy := func(port int) bool { return port == 5432 }
	var panes []api.PaneRecord
	seen := map[int]bool{5430: true}
	for i := range usualRanges + 50 {
		// Each asks for the range that the first has, as a restored Pane may.
		pane := api.PaneRecord{ID: strconv.Itoa(i), Port: firstPort}
		port, err := freePort(pane, panes, busy)
		if err != nil || seen[port] || port%portsPerPane != 0 {
			t.Fatalf("Pane %d got %d, %v", i, port, err)
		}
		pane.Port, seen[port] = port, true
		panes = append(panes, pane)
	}
}

func TestListening(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if !listening(listener.Addr().(*net.TCPAddr).Port) || listening(0) {
		t.Error("a port in use was not told from a free one")
	}
}
