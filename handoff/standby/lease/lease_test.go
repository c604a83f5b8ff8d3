package lease

import (
	"slices"
	"testing"
	"time"
)

var one = []string{"pane"}

func always(string) bool { return true }

// covered returns both sides at time 0, just after the standby has agreed to cover one Pane.
func covered(t *testing.T) (*Holder, *Grantor) {
	h, g := new(Holder), new(Grantor)
	h.Start(TimesFor(Usual), 0)
	for range 2 {
		h.Answered(g.Renew(h.Renew(one, 0), 0, false, always))
	}
	if !slices.Equal(h.Armed, one) || !slices.Equal(g.Covered, one) {
		t.Fatalf("got %+v and %+v", h, g)
	}
	return h, g
}

// expiry is when a standby that hears nothing, and looks as often as it must from some time on, takes over.
func expiry(g *Grantor, from time.Duration) time.Duration {
	for !g.Expired(from) {
		from += g.LookEvery()
	}
	return from
}

func TestTheUsualTimes(t *testing.T) {
	h, g := covered(t)
	if at, _ := h.Due(one); at != 10*time.Second {
		t.Errorf("it renews after %v", at)
	}
	if h.Paused(45*time.Second-1) || !h.Paused(45*time.Second) {
		t.Errorf("it pauses after %v", h.Deadline())
	}
	if at := expiry(g, 0); at != time.Minute {
		t.Errorf("it is taken over after %v", at)
	}
}

func TestAStandbyThatHasSleptWaitsAfresh(t *testing.T) {
	_, g := covered(t)
	if at := expiry(g, time.Hour); at != time.Hour+time.Minute {
		t.Errorf("it takes over at %v", at)
	}
}

func TestATurnThatTheStandbyNeverHearsOfIsNotPaused(t *testing.T) {
	h := new(Holder)
	h.Start(TimesFor(Usual), 0)
	for now := time.Duration(0); now < time.Hour; now += time.Second {
		if r := h.Renew(one, now); len(r.Covers) > 0 || h.Paused(now) {
			t.Fatalf("at %v: %+v", now, h)
		}
	}
}

func TestNothingIsSentForIdleAgents(t *testing.T) {
	h, g := covered(t)
	// The release, and its receipt.
	for range 2 {
		h.Answered(g.Renew(h.Renew(nil, time.Second), time.Second, false, always))
	}
	if _, needed := h.Due(nil); needed || len(g.Covered) > 0 {
		t.Errorf("got %+v and %+v", h, g)
	}
}

func TestAStandbyThatDeclinesIsNotPestered(t *testing.T) {
	for _, closing := range []bool{false, true} {
		h, g := covered(t)
		h.Answered(g.Renew(h.Renew(one, time.Second), time.Second, closing, func(string) bool { return closing }))
		if closing {
			// The receipt.
			h.Answered(g.Renew(h.Renew(one, time.Second), time.Second, closing, always))
		}
		if at, _ := h.Due(one); at != 11*time.Second || len(h.Armed) > 0 {
			t.Errorf("closing %v: it asks again at %v, with %+v", closing, at, h)
		}
	}
}

func TestASourceFromABackupCatchesUp(t *testing.T) {
	_, g := covered(t)
	g.Seq += 5 * runLength
	h := new(Holder)
	h.Start(TimesFor(Usual), 0)
	for range 2 {
		h.Answered(g.Renew(h.Renew(nil, 0), 0, false, always))
	}
	if len(g.Covered) > 0 {
		t.Errorf("the release was ignored: %+v", g)
	}
}

func TestAStandbyLeavesOnlyWhenItsLastAnswerHasBeenHeard(t *testing.T) {
	for name, c := range map[string]struct {
		working []string
		closing bool
	}{"it closes in a turn": {[]string{"a"}, true}, "the turn has just ended": {nil, false}} {
		var h Holder
		var g Grantor
		h.Start(TimesFor(Usual), 0)
		ask := func(working []string, closing bool) Answer {
			return g.Renew(h.Renew(working, time.Second), time.Second, closing, always)
		}
		for range 2 {
			h.Answered(ask([]string{"a"}, false))
		}
		last := ask(c.working, c.closing)
		if g.Ended(time.Second) || len(h.Armed) == 0 {
			t.Errorf("%s: the standby would leave while %v is armed", name, h.Armed)
		}
		h.Answered(last)
		if at, needed := h.Due(c.working); !needed || at > time.Second {
			t.Errorf("%s: no receipt is due", name)
		}
		h.Answered(ask(c.working, c.closing))
		if at, needed := h.Due(c.working); !g.Ended(time.Second) || needed && at <= time.Second {
			t.Errorf("%s: after the receipt %+v and %+v", name, h, g)
		}
	}
}
