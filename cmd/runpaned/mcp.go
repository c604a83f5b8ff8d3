package main

import (
	"context"
	"flag"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"panemesh/node/mcp"
)

// serveMCP is `runpane mcp`, which has checked the arguments.
func serveMCP(args []string) error {
	var o mcp.Options
	flags := flag.NewFlagSet("runpaned mcp", flag.ContinueOnError)
	flags.StringVar(&o.CLI, "cli", "runpane", "")
	flags.StringVar((*string)(&o.Dir), "pane-dir", "", "")
	flags.StringVar(&o.Machine, "machine", "", "")
	flags.BoolVar(&o.ReadOnly, "read-only", false, "")
	toolsets := flags.String("toolsets", "core", "")
	if err := flags.Parse(args); err != nil {
		return err
	}
	o.Toolsets = strings.Split(*toolsets, ",")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return mcp.Serve(ctx, o, os.Stdin, os.Stdout)
}
