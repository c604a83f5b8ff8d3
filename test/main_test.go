// Package e2e tests the built programs as a user runs them, on real daemons.
package e2e

import (
	"os"
	"testing"

	"panemesh/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// needLong leaves a test to `make test-long`.
func needLong(t *testing.T) {
	if os.Getenv("PANEMESH_LONG") == "" {
		t.Skip("it takes long; set PANEMESH_LONG=1")
	}
}
