package catalog

import (
	"fmt"

	"golang.org/x/mod/semver"

	"panemesh/internal/lazy"
)

var versionNumber = lazy.Regexp(`\d+\.\d+\.\d+`)

// Untested takes what the agent prints for --version. It says so if that is newer than
// the tested version, or of an earlier major one, whose flags may differ.
func (e *Entry) Untested(printed string) string {
	installed := versionNumber().FindString(printed)
	switch {
	case e.Tested == "", installed == "":
		return ""
	case semver.Compare("v"+installed, "v"+e.Tested) > 0:
		return fmt.Sprintf("%s %s is newer than %s, which Panemesh was tested with", e.Title, installed, e.Tested)
	case semver.Major("v"+installed) != semver.Major("v"+e.Tested):
		return fmt.Sprintf("%s %s is of an earlier major version than %s, which Panemesh was tested with", e.Title, installed, e.Tested)
	}
	return ""
}
