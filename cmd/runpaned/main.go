// Command runpaned is the daemon of Panemesh, and each of the other processes
// that need its libraries. runpane starts it; people rarely do.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"panemesh/agent/acp"
	"panemesh/api"
	"panemesh/cmd/internal/cli"
	"panemesh/internal/datadir"
	"panemesh/internal/usage"
	"panemesh/mesh"
	"panemesh/node"
	"panemesh/term/asciicast"
	"panemesh/term/keeper"
)

const help = `runpaned is the daemon behind runpane, which starts it when it is needed.

Usage:
  runpaned [daemon] [--pane-dir <path>]   Run the daemon in the foreground
  runpaned keeper [--pane-dir <path>]     Hold the terminals; the daemon starts this
  runpaned version                        Print the version
`

func main() {
	if len(os.Args) > 1 && os.Args[1] == cli.FullVerb {
		os.Exit(runCLI(os.Args[2:]))
	}
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "runpaned:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	verb := "daemon"
	if len(args) > 0 && (!strings.HasPrefix(args[0], "-") || args[0] == "--version") {
		verb, args = strings.TrimPrefix(args[0], "--"), args[1:]
	}
	flags := flag.NewFlagSet("runpaned", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	paneDir := flags.String("pane-dir", "", "")
	terminal, resume := flags.String("terminal", "", ""), flags.String("resume", "", "")
	speed, idleLimit := flags.Float64("speed", 1, ""), flags.Duration("idle-limit", 0, "")
	err := flags.Parse(args)
	if verb == "help" || errors.Is(err, flag.ErrHelp) {
		_, err = io.WriteString(os.Stdout, help)
		return err
	} else if err != nil {
		return err
	}
	if verb == "version" {
		_, err := fmt.Println("runpaned", api.Version)
		return err
	}
	dir, err := datadir.Resolve(*paneDir)
	if err != nil {
		return err
	}
	switch ctx := context.Background(); {
	case verb == "acp" && flags.NArg() == 1:
		return showACP(ctx, dir, *terminal, acp.Options{Command: flags.Arg(0), Dir: ".", Resume: *resume, In: os.Stdin, Out: os.Stdout})
	case verb == "play" && flags.NArg() == 1:
		return playRecording(ctx, dir, *terminal, flags.Arg(0), asciicast.Player{Speed: *speed, IdleLimit: *idleLimit})
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; see `runpaned help`", flags.Arg(0))
	case verb == "daemon":
		return runDaemon(ctx, dir)
	case verb == "keeper":
		return keeper.Serve(ctx, dir, slog.New(slog.NewTextHandler(os.Stderr, nil)), usage.Own)
	}
	return fmt.Errorf("there is no command %q; see `runpaned help`", verb)
}

func runDaemon(ctx context.Context, dir datadir.Dir) error {
	// The collector works harder as the heap nears a soft limit, unless GOMEMLIMIT sets another.
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(mesh.MemoryLimit)
	}
	// Tailscale links the profiler, whose samples take megabytes and which nothing here can read.
	runtime.MemProfileRate = 0
	program, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := logWriter(dir)
	if err != nil {
		return err
	}
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if signal.Ignored(syscall.SIGHUP) {
		// Under nohup it is caught and dropped, so that the programs it starts do not inherit the immunity.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	} else {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, signals...)
	defer stop()
	return node.Run(ctx, dir, program, slog.New(slog.NewTextHandler(log, nil)))
}

// logWriter is standard error and, if that is something else, the file that `daemon logs` reads.
func logWriter(dir datadir.Dir) (io.Writer, error) {
	if err := dir.Create(); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(dir.Log(datadir.Daemon), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	fileInfo, fileErr := file.Stat()
	stderrInfo, stderrErr := os.Stderr.Stat()
	if fileErr == nil && stderrErr == nil && os.SameFile(fileInfo, stderrInfo) {
		return os.Stderr, file.Close()
	}
	return io.MultiWriter(os.Stderr, file), nil
}

// showACP is the program of an --acp panel.
func showACP(ctx context.Context, dir datadir.Dir, terminal string, options acp.Options) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	options.Note = func(note []byte) {
		_ = keeper.SendNote(ctx, dir, terminal, note) // Without its keeper the terminal is gone too.
	}
	return acp.Run(ctx, options)
}
