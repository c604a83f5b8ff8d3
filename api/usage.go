package api

import (
	"runtime"
	"runtime/metrics"
)

// Usage is what a process holds, as far as only its own runtime can tell.
type Usage struct {
	Goroutines int `json:"goroutines"`
	// HeapBytes is what the last garbage collection found in use.
	HeapBytes uint64 `json:"heapBytes"`
}

// OwnUsage measures this process.
func OwnUsage() *Usage {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap)
	return &Usage{Goroutines: runtime.NumGoroutine(), HeapBytes: heap[0].Value.Uint64()}
}
