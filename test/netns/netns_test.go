package netns

import (
	"net"
	"testing"
)

func TestOnlyLoopbackIsUp(t *testing.T) {
	if !Enter(t) {
		return
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range interfaces {
		if up := i.Flags&net.FlagUp != 0; up != (i.Name == "lo") {
			t.Errorf("%s: %v", i.Name, i.Flags)
		}
	}
}

func TestRunPattern(t *testing.T) {
	if got := runPattern("TestA/b.c", "A/b/deep"); got != `^TestA$/^b\.c$/deep` {
		t.Error(got)
	}
}
