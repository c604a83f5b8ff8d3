// Package e2e tests the built programs as a user runs them, on real daemons.
package e2e

import (
	"testing"

	"panemesh/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
