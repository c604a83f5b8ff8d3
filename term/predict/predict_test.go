package predict

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"panemesh/api"
	"panemesh/term/screen"
)

const (
	slow, fast = 163 * time.Millisecond, 2 * time.Millisecond
	settleTime = 250 * time.Millisecond
)

// program returns what it writes for a key.
type program func(key string) string

func echo(key string) string {
	switch key {
	case "\x7f":
		return "\b \b"
	case "\r":
		return "\r\n$ "
	}
	return strings.TrimPrefix(key, "\x1b")
}

// asksPassword is a shell until Enter, and from then on writes mask for each key.
func asksPassword(mask string) program {
	asking := false
	return func(key string) string {
		switch {
		case asking:
			return mask
		case key == "\r":
			asking = true
			return "\r\nWord? "
		}
		return echo(key)
	}
}

type event struct {
	at time.Time
	do func()
}

// link is a viewer, a real emulator and a program, with a delay between them and a clock of their own.
type link struct {
	Predictor
	trip    time.Duration
	program program
	now     time.Time
	events  []event

	term      *screen.Terminal
	mirror    screen.Mirror
	ack       api.InputAck
	writtenAt time.Time

	rows   []api.StyledRow
	cursor api.FrameCursor
}

func newLink(trip time.Duration, p program, first string) *link {
	l := &link{trip: trip, program: p, term: screen.New(30, 4, screen.Options{})}
	l.output(first)
	l.wait(time.Second)
	return l
}

func (l *link) after(d time.Duration, do func()) {
	l.events = append(l.events, event{l.now.Add(d), do})
	slices.SortStableFunc(l.events, func(a, b event) int { return a.at.Compare(b.at) })
}

func (l *link) wait(d time.Duration) {
	end := l.now.Add(d)
	for len(l.events) > 0 && !l.events[0].at.After(end) {
		e := l.events[0]
		l.events, l.now = l.events[1:], e.at
		e.do()
	}
	l.now = end
}

func (l *link) output(text string) {
	l.term.Write([]byte(text))
	f, _ := l.mirror.Next(l.term)
	f.Ack = l.ack
	f.Ack.AgeMicros = l.now.Sub(l.writtenAt).Microseconds()
	l.after(l.trip/2, func() {
		l.rows, l.cursor = f.Apply(l.rows), f.Cursor
		l.Shown(&f, l.rows, l.now)
	})
}

func (l *link) press(key string) {
	in := api.ViewerInput{Data: []byte(key)}
	l.Typed(&in, l.now)
	l.after(l.trip/2, func() {
		l.ack.Seq, l.writtenAt = in.Seq, l.now
		if text := l.program(key); text != "" {
			l.output(text)
		}
		l.after(settleTime, func() {
			l.ack.Settled = in.Seq
			l.output("")
		})
	})
}

// typeText leaves no time after the last key.
func (l *link) typeText(text string) {
	for _, r := range text {
		l.wait(100 * time.Millisecond)
		l.press(string(r))
	}
}

// view spells the screen, with guesses in brackets, and the cursor's column.
func (l *link) view() string {
	rows, cursor := l.Overlay(l.rows, l.cursor)
	var b strings.Builder
	for _, row := range rows {
		for _, run := range row.Runs {
			if run.Underline != "" {
				run.Text = "[" + run.Text + "]"
			}
			b.WriteString(run.Text)
		}
		b.WriteString("|")
	}
	return fmt.Sprintf("%s @%d", strings.TrimRight(b.String(), "|"), cursor.X)
}

func (l *link) guessing() bool {
	rows, cursor := l.Overlay(l.rows, l.cursor)
	return cursor != l.cursor || !reflect.DeepEqual(rows, l.rows)
}

func TestGuesses(t *testing.T) {
	inserts := func(key string) string { return "\x1b[@" + key }
	for _, c := range []struct {
		name         string
		program      program
		first, typed string
		want         string
	}{
		{"none before an echo", echo, "$ ", "ab", "$ @2"},
		{"after one", echo, "$ ", "abcd", "$ ab[cd] @6"},
		{"wide characters", echo, "$ ", "abc中", "$ ab[c][中] @7"},
		{"Backspace", echo, "$ ", "abcd\x7f\x7f", "$ ab @4"},
		{"Backspace spares the prompt", echo, "$ ", "ab\x7f\x7f\x7f\x7f", "$ @2"},
		{"none after Enter", echo, "$ ", "abc\rd", "$ abc @5"},
		{"until the next echo", echo, "$ ", "abc\rdef", "$ abc|$ d[ef] @5"},
		{"none at the edge", echo, "\x1b[26G", "abcde", strings.Repeat(" ", 25) + "abc[d] @29"},
		{"text after the cursor moves", inserts, "$ x y\x1b[3G", "abc", "$ a[bc]x y @5"},
		{"the side of a box stays", echo, ">        )\x1b[3G", "abc", "> a[bc]    ) @5"},
		{"a cursor that the program draws", func(key string) string { return "\x1b8" + key + "\x1b7\x1b[7m \x1b[m\r\n" },
			"\x1b[?25l> \x1b7\x1b[7m \x1b[m\r\n", "abc", "> a[bc]  @0"},
		{"none for a program that writes something else", strings.ToUpper, "$ ", "abcd", "$ AB @4"},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := newLink(slow, c.program, c.first)
			l.typeText(c.typed)
			if got := l.view(); got != c.want {
				t.Errorf("got  %q\nwant %q", got, c.want)
			}
		})
	}
}

func TestGuessesEndWhenTheEchoDoes(t *testing.T) {
	for name, change := range map[string]func(*link){
		"a prompt that comes unasked": func(l *link) { l.output("\r\nWord? ") },
		"the daemon sees a secret":    func(l *link) { l.ack.Secret = true; l.output("") },
		"a key goes unanswered":       func(l *link) { l.press("x") },
		"the link breaks":             (*link).Reset,
	} {
		l := newLink(slow, echo, "$ ")
		l.typeText("abc")
		l.wait(time.Second)
		l.program = func(string) string { return "" }
		change(l)
		l.wait(time.Second)
		if l.typeText("s"); l.guessing() {
			t.Errorf("%s: %q", name, l.view())
		}
	}
}

func TestAnErasedLetterProvesNoEcho(t *testing.T) {
	l := newLink(slow, asksPassword("*"), "$ ")
	l.typeText("a\r")
	l.wait(time.Second)
	for _, key := range []string{"a\x7f*", "X"} {
		l.wait(200 * time.Millisecond)
		l.press(key)
	}
	if l.guessing() {
		t.Error(l.view())
	}
}

func TestASlowProgramIsNoSlowLink(t *testing.T) {
	var l *link
	l = newLink(fast, func(key string) string {
		l.after(80*time.Millisecond, func() { l.output(key) })
		return ""
	}, "$ ")
	if l.typeText("abcdef"); l.guessing() {
		t.Error(l.view())
	}
}

var (
	anyKey   = rapid.SampledFrom([]string{"a", "a", "b", "1", " ", "*", "中", "\u0301", "\x7f", "\r", "\x1b[D", "many at once"})
	anyPause = rapid.Map(rapid.IntRange(0, 400), func(ms int) time.Duration { return time.Duration(ms) * time.Millisecond })
	anyNoise = rapid.SampledFrom([]string{"", "", "", "", "a", "\r\n", "\x1b[H", "\x1b[?25l\x1b[7m中\x1b[m", "\x1b[?1049h", "\x1b[2J"})
)

func TestAFastLinkIsOnlySampledUntilItTurnsSlow(t *testing.T) {
	l := newLink(fast, echo, "$ ")
	l.typeText(strings.Repeat("a\x7f", 15))
	if l.seq != 3 {
		t.Errorf("%d of the keys of three seconds were numbered", l.seq)
	}
	l.trip = slow
	l.typeText(strings.Repeat("a\x7f", 15) + "\rabcd")
	if got := l.view(); !strings.HasSuffix(got, "|$ ab[cd] @6") {
		t.Errorf("got %q", got)
	}
}

func TestTheScreenEndsTrueAndAFastLinkHasNoGuesses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newLink(rapid.SampledFrom([]time.Duration{slow, slow, fast}).Draw(t, "trip"), echo, "$ ")
		for range rapid.IntRange(1, 60).Draw(t, "keys") {
			l.press(anyKey.Draw(t, "key"))
			if noise := anyNoise.Draw(t, "noise"); noise != "" {
				l.output(noise)
			}
			before := fmt.Sprint(l.rows)
			rows, cursor := l.Overlay(l.rows, l.cursor)
			width := 0
			for _, run := range rows[l.seen.y].Runs {
				width += run.Width
			}
			if fmt.Sprint(l.rows) != before || width > 30 || cursor.X >= 30 || l.trip == fast && l.guessing() {
				t.Fatalf("the guess is %q", l.view())
			}
			l.wait(anyPause.Draw(t, "pause"))
		}
		l.wait(l.trip + settleTime)
		if l.guessing() || len(l.pending) > 0 {
			t.Fatalf("a guess is left: %q", l.view())
		}
	})
}

// The daemon's word that a secret is asked for may come late, so this does without it.
func TestAPasswordIsNeverShown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newLink(slow, asksPassword(rapid.SampledFrom([]string{"", "*", "•"}).Draw(t, "mask")), "$ ")
		for _, r := range rapid.StringMatching(`[ab *]{0,12}\r[ab*\x7f]{0,4}[XYZ*]{1,12}`).Draw(t, "typed") {
			l.press(string(r))
			for range 2 {
				if strings.ContainsAny(l.view(), "XYZ") {
					t.Fatalf("shown: %q", l.view())
				}
				l.wait(anyPause.Draw(t, "pause") / 2)
			}
		}
	})
}

func TestWaitingKeysAreBounded(t *testing.T) {
	var p Predictor
	for range 10 * maxPending {
		p.Typed(&api.ViewerInput{Data: []byte("a")}, time.Time{})
	}
	if last := p.pending[len(p.pending)-1]; len(p.pending) != maxPending+1 || last.r != unknown || last.seq != p.seq {
		t.Errorf("%d keys wait, and the last is %+v", len(p.pending), last)
	}
}
