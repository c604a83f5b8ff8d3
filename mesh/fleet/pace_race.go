//go:build race

package fleet

// The race detector's bookkeeping for one large allocation can stop a whole daemon for seconds on a busy machine.
const slowdown = 3
