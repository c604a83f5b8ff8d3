// Command runpane is the command line of Panemesh. Agents call it all day, so it
// links no heavy library: the daemon, runpaned, holds those.
package main

import (
	"context"
	"os"

	"panemesh/cmd/internal/cli"
)

func main() {
	growStack(false)
	sys := cli.System{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Getenv: os.Getenv}
	os.Exit(cli.Main(context.Background(), sys, os.Args[1:]))
}

// growStack enlarges the stack once, while it is shallow. Each later copy of a
// deep one would page in the program's tables for every function on it.
//
//go:noinline
func growStack(use bool) byte {
	if use {
		var room [16 << 10]byte
		return room[len(os.Args)]
	}
	return 0
}
