package node

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// memoryTrimmer gives the system back what a spell of work has left in the heap. Go would keep as much again
// as is in use, and most of that is the tunnel's buffers, which are large and mostly untouched.
type memoryTrimmer struct {
	// These are the bytes that had ever been allocated, at the last look and at the last trim.
	looked, trimmed uint64
}

// look is called every few seconds. It trims once the work is over.
func (m *memoryTrimmer) look() {
	const work, rest = 16 << 20, 1 << 20
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	allocated := sample[0].Value.Uint64()
	if allocated-m.trimmed > work && allocated-m.looked < rest {
		// A pool lets go of its buffers at the second collection.
		runtime.GC()
		debug.FreeOSMemory()
		m.trimmed = allocated
	}
	m.looked = allocated
}
