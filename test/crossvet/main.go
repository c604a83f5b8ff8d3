// Crossvet runs the checks of `go vet` for the system that GOOS names. It reads the dependencies
// from source, where `go vet` would first spend minutes compiling them for that system.
package main

import (
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/analysis/suite/vet"
)

func main() { multichecker.Main(vet.Suite...) }
