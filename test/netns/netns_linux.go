package netns

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// isolated runs a command in a new network namespace. Without the privilege for
// that it adds a user namespace, in which the caller keeps its own ids: Claude
// Code behaves differently for root.
func isolated(command func() *exec.Cmd) (started bool, err error) {
	// The death signal is tied to the thread that starts the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	uid, gid := os.Getuid(), os.Getgid()
	for _, attr := range []*syscall.SysProcAttr{
		{Cloneflags: unix.CLONE_NEWNET},
		{
			Cloneflags:  unix.CLONE_NEWNET | unix.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
			AmbientCaps: []uintptr{unix.CAP_NET_ADMIN},
		},
	} {
		cmd := command()
		attr.Pdeathsig = syscall.SIGKILL
		cmd.SysProcAttr = attr
		if err = cmd.Start(); err == nil {
			return true, cmd.Wait()
		}
	}
	return false, err
}

// raiseLoopback brings the interface up, then starts the test binary afresh
// without the capability that this took. It returns only if it fails.
func raiseLoopback() error {
	if err := raise("lo"); err != nil {
		return err
	}
	// Capabilities and the death signal belong to the thread that calls exec.
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return err
	}
	os.Setenv(stageVariable, stageReady)
	return syscall.Exec(os.Args[0], os.Args, os.Environ())
}

func raise(name string) error {
	return setInterface(name, unix.SIOCSIFFLAGS, func(r *unix.Ifreq) error {
		r.SetUint16(unix.IFF_UP | unix.IFF_RUNNING)
		return nil
	})
}

func setInterface(name string, request uint, fill func(*unix.Ifreq) error) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	r, err := unix.NewIfreq(name)
	if err == nil {
		err = fill(r)
	}
	if err != nil {
		return err
	}
	return unix.IoctlIfreq(fd, request, r)
}
