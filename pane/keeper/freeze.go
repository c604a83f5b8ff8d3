package keeper

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"time"
)

// Freeze stops, or with SIGCONT continues, the processes of the session that pid
// leads. Parents stop first and continue last, so no shell sees its job stopped.
func Freeze(pid int, sig syscall.Signal) error {
	done := map[int]bool{os.Getpid(): true}
	// A process may start another before it is stopped, so look until there is none.
	for {
		table, err := processTable()
		parents := map[int]int{}
		for _, p := range table {
			if p.session == pid {
				parents[p.PID] = p.parent
			}
		}
		depth := func(pid int) (n int) {
			for ; pid != 0 && n <= len(parents); pid = parents[pid] {
				n++
			}
			return n
		}
		table = slices.DeleteFunc(table, func(p process) bool { return p.session != pid || done[p.PID] })
		slices.SortFunc(table, func(a, b process) int { return depth(a.PID) - depth(b.PID) })
		if sig == syscall.SIGCONT {
			slices.Reverse(table)
		}
		for _, p := range table {
			done[p.PID] = true
			if failure := syscall.Kill(p.PID, sig); failure == nil && sig == syscall.SIGSTOP {
				awaitStopped(p.PID)
			} else if !errors.Is(failure, syscall.ESRCH) {
				err = errors.Join(err, failure)
			}
		}
		if err != nil || len(table) == 0 || sig == syscall.SIGCONT {
			return err
		}
	}
}

// awaitStopped waits because a shell that has yet to act on its signal would still hear of its child's.
func awaitStopped(pid int) {
	for deadline := time.Now().Add(2 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if p, alive := lookUp(pid); !alive || p.stopped {
			return
		}
	}
}
