package main

import (
	"os"
	"runtime/debug"

	"panemesh/mesh"
)

// limitMemory makes the collector work harder as the heap nears a soft limit, unless GOMEMLIMIT sets another.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(mesh.MemoryLimit)
	}
}
