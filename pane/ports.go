package pane

import (
	"errors"
	"syscall"

	"panemesh/api"
)

// Each Pane gets ten ports, from a range that begins at firstPort.
const (
	firstPort    = 3000
	portsPerPane = 10
	usualRanges  = 600
	lastPort     = 65535
)

// freePort returns the first port of a range that no other Pane has and in which
// nothing listens. A Pane that has had one keeps it if it can; else the search
// starts at a place that its id gives.
func freePort(pane api.PaneRecord, others []api.PaneRecord, listening func(port int) bool) (int, error) {
	taken := map[int]bool{0: true}
	for _, other := range others {
		taken[other.Port] = taken[other.Port] || other.ID != pane.ID
	}
	if !taken[pane.Port] {
		return pane.Port, nil
	}
	var hash int32
	for _, b := range []byte(pane.ID) {
		hash = 31*hash + int32(b)
	}
	start := int(max(int64(hash), -int64(hash)) % usualRanges)
	for i := range (lastPort - firstPort) / portsPerPane {
		slot := i
		if i < usualRanges {
			slot = (start + i) % usualRanges
		}
		port := firstPort + portsPerPane*slot
		free := !taken[port]
		for offset := 0; free && offset < portsPerPane; offset++ {
			free = !listening(port + offset)
		}
		if free {
			return port, nil
		}
	}
	return 0, api.Errorf(api.CodeConflict, "every range of ports is taken").WithNext("archive some Panes")
}

// listening reports whether a program has a port on the loopback address. It
// binds without listening, so it neither opens the port nor disturbs its owner.
func listening(port int) bool {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(socket)
	return errors.Is(syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}), syscall.EADDRINUSE)
}
