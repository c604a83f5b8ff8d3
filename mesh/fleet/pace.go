//go:build !race

package fleet

// slowdown stretches the silence allowed to a machine that has been answering, and the wait for our own node.
const slowdown = 1
