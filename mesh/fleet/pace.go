//go:build !race

package fleet

// slowdown stretches the silence that is allowed to a machine which has been answering.
const slowdown = 1
