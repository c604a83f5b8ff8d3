package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"panemesh/api"
	"panemesh/api/client"
	"panemesh/cmd/internal/release"
	"panemesh/internal/datadir"
)

// System is the process that a command runs in.
type System struct {
	In       io.Reader
	Out, Err io.Writer
	Getenv   func(string) string
	// Hide, if set, takes a text out of the arguments that `ps` shows.
	Hide func(text string)
	// Heavy is nil in runpane itself.
	Heavy Heavy
	// Shared says that the process runs other commands too, so its signals and descriptors are not this one's.
	Shared bool
}

// session is one run of one command.
type session struct {
	System
	args      []string
	command   *api.Command
	json, yes bool
	dir       datadir.Dir
	// Client is how drivers call. It starts the daemon if none is running.
	*client.Client
	socket client.Socket
	// outlastsStops is set by a command that reconnects. It starts the daemon
	// at first and after a crash, but not after `daemon stop`.
	outlastsStops bool
	hasConnected  atomic.Bool
}

const daemonStart = 60 * time.Second

func (s *session) makeClient(from api.Standpoint) {
	s.socket = client.NewSocket(s.dial)
	s.Client = &client.Client{Daemon: s.socket, From: from}
}

func (s *session) dial(ctx context.Context) (net.Conn, error) {
	if err := s.dir.Foreign(); err != nil {
		return nil, err
	}
	if s.outlastsStops {
		defer s.hasConnected.Store(true)
		// A daemon that stops in good order removes its socket, and one that dies cannot.
		conn, err := s.dir.Dial(ctx, datadir.Daemon)
		if err == nil {
			return conn, nil
		}
		if errors.Is(err, fs.ErrNotExist) && s.hasConnected.Load() {
			return nil, errors.New("it has been stopped")
		}
	}
	ctx, cancel := context.WithTimeout(ctx, daemonStart)
	defer cancel()
	conn, err := s.dir.Connect(ctx, datadir.Daemon, release.Daemon)
	return conn, s.withLastLogLine(err)
}

// call makes one plain call and prints its result.
func (s *session) call(ctx context.Context, req api.Request) error {
	res := s.command.NewResult()
	if err := s.Call(ctx, s.command, req, res, api.IO{}); err != nil {
		return err
	}
	return s.print(res)
}

// print writes the command's result, as JSON or through its renderer. A result
// that is not OK ends the command with 1, unless it has an exit code of its own.
func (s *session) print(res api.Result) error {
	var err error
	if s.json {
		err = s.printJSON(res)
	} else {
		p := s.page()
		renderers[s.command](p, res)
		showCopyMark(p, res)
		err = p.flush()
	}
	if code := exitCodeOf(res); code != 0 {
		return exitWith(code, nil)
	}
	if err == nil && !res.Head().OK {
		return exitWith(exitFailure, nil)
	}
	return err
}

// printOrFail prints the result of a step, unless that has failed.
func (s *session) printOrFail(res api.Result, err error) error {
	if err != nil {
		return err
	}
	return s.print(res)
}

func (s *session) printJSON(v any) error { return encodeJSON(s.Out, v) }

func encodeJSON(w io.Writer, v any) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e.Encode(v)
}

// printItem writes an item of a stream as one line of JSON.
func (s *session) printItem(item json.RawMessage) error {
	_, err := fmt.Fprintf(s.Out, "%s\n", item)
	return err
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
