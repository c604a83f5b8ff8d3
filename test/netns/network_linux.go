package netns

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// aside runs f on a thread that ends with it, so that no other goroutine meets the namespace that f enters.
func aside(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		// The first thread cannot end, and stands for the process in /proc.
		if unix.Gettid() == os.Getpid() {
			defer runtime.UnlockOSThread()
			result <- aside(f)
			return
		}
		result <- f()
	}()
	return <-result
}

// Path names the host's namespace, for nsenter.
func (h *Host) Path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), h.namespace.Fd()) }

// Do runs f on the host. The sockets that f itself opens stay there; goroutines that it starts do not.
func (h *Host) Do(f func() error) error {
	return aside(func() error {
		if err := unix.Setns(int(h.namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			return err
		}
		return f()
	})
}

func (h *Host) create() error {
	return aside(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return err
		}
		if h.tun, err = openTun(); err != nil {
			return err
		}
		if err = h.configure(); err == nil {
			h.namespace, err = os.Open("/proc/thread-self/ns/net")
		}
		if err != nil {
			h.tun.Close()
		}
		return err
	})
}

const tunName = "slow0"

func openTun() (*os.File, error) {
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("/dev/net/tun: %w", err)
	}
	device, _ := unix.NewIfreq(tunName) // The name is short enough.
	device.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, device); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), tunName), nil
}

func (h *Host) configure() error {
	for _, set := range []struct {
		request uint
		value   []byte
	}{{unix.SIOCSIFADDR, h.Addr.AsSlice()}, {unix.SIOCSIFNETMASK, []byte{255, 255, 255, 0}}} {
		if err := setInterface(tunName, set.request, func(r *unix.Ifreq) error { return r.SetInet4Addr(set.value) }); err != nil {
			return err
		}
	}
	if err := raise(tunName); err != nil {
		return err
	}
	return raise("lo")
}
