package release

import (
	"strings"
	"testing"

	"panemesh/api"
)

func TestAMalformedSourceKeepsItsPassword(t *testing.T) {
	const source = "http://me:secret/word@127.0.0.1"
	_, err := Find(t.Context(), source, "", Archive)
	if !api.Is(err, api.CodeInvalid) || strings.Contains(err.Error()+Redacted(source), "secret") {
		t.Errorf("got %v, and it is shown as %s", err, Redacted(source))
	}
}
