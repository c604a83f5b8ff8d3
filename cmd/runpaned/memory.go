package main

import (
	"os"
	"runtime/debug"
)

// limitMemory makes the collector work harder as the heap nears a soft limit,
// unless GOMEMLIMIT sets another. Without one, the tailnet's packet buffers take
// the daemon to 500 MB during a large copy.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(160 << 20)
	}
}
