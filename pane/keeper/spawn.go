package keeper

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"panemesh/api"
)

func checkSize(cols, rows int) error {
	if min(cols, rows) < 1 || max(cols, rows) > math.MaxUint16 {
		return api.Errorf(api.CodeInvalid, "a terminal cannot be %dx%d", cols, rows)
	}
	return nil
}

// start runs the program. On failure it leaves nothing open.
func (t *terminal) start(req request) error {
	if len(req.Argv) == 0 {
		return api.Errorf(api.CodeInvalid, "terminal %s was given no program", t.id)
	}
	argv := recast[string](req.Argv)
	cmd := &exec.Cmd{
		Path: argv[0], Args: argv, Dir: string(req.Dir), Env: recast[string](req.Env),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Setctty: !req.Pipes},
	}
	// A failed chdir would be reported as a missing program.
	if info, err := os.Stat(cmd.Dir); cmd.Dir != "" && (err != nil || !info.IsDir()) {
		return api.Errorf(api.CodeNotFound, "cannot start %s in %s: there is no such folder", cmd.Path, cmd.Dir)
	}
	var err error
	if req.Pipes {
		err = t.startOnPipes(cmd)
	} else {
		err = t.startOnPTY(cmd)
	}
	if err != nil {
		t.closeFiles()
		var failed *fs.PathError
		if errors.As(err, &failed) && failed.Path == cmd.Path {
			code := api.CodeFailed
			if errors.Is(err, fs.ErrNotExist) {
				code = api.CodeNotFound
			}
			return api.Errorf(code, "cannot start %s: %v", cmd.Path, failed.Err)
		}
		return fmt.Errorf("cannot start %s: %w", cmd.Path, err)
	}
	t.pid = cmd.Process.Pid
	// The server reaps on SIGCHLD; a Wait for each terminal would hold a thread each.
	return cmd.Process.Release()
}

func (t *terminal) startOnPTY(cmd *exec.Cmd) error {
	master, tty, err := pty.Open()
	if err != nil {
		return fmt.Errorf("opening a PTY: %w", err)
	}
	// With this end held too, a program may close its terminal and open it again.
	t.tty = tty
	if t.input, err = polled(master); err != nil {
		return err
	}
	t.outputs = []output{{t.input, Output}}
	err = control(tty, func(fd int) error {
		modes, err := unix.IoctlGetTermios(fd, getTermios)
		if err != nil {
			return err
		}
		modes.Iflag |= unix.IUTF8
		return errors.Join(unix.IoctlSetTermios(fd, setTermios, modes), setSize(fd, t.cols, t.rows))
	})
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	return cmd.Start()
}

func (t *terminal) startOnPipes(cmd *exec.Cmd) error {
	stdin, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	t.input = input
	var theirs []*os.File
	for _, kind := range []Kind{Output, Stderr} {
		r, w, err := os.Pipe()
		if err != nil {
			return err
		}
		defer w.Close()
		t.outputs, theirs = append(t.outputs, output{r, kind}), append(theirs, w)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, theirs[0], theirs[1]
	return cmd.Start()
}

// polled swaps a file for one that never blocks a thread and obeys deadlines.
func polled(f *os.File) (*os.File, error) {
	defer f.Close()
	fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), f.Name()), nil
}

// control uses a file's descriptor, which cannot be closed meanwhile.
func control(f *os.File, use func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	if raw.Control(func(fd uintptr) { err = use(int(fd)) }) != nil {
		return ErrEnded
	}
	return err
}

func setSize(fd, cols, rows int) error {
	return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(cols), Row: uint16(rows)})
}
