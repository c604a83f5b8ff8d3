// Package predict shows typed characters before a slow link has echoed them. It is
// pure: it is told of input and of frames, and lays its guesses over a copy of the screen.
//
// It shows a guess only while the program has been seen to echo on the cursor's line,
// with no key since but characters and Backspace. So Enter, which comes before
// every password prompt, ends the guessing, and only a new echo starts it again.
package predict

import (
	"slices"
	"time"
	"unicode"
	"unicode/utf8"

	"panemesh/api"
)

const (
	// slowTrip is the round trip from which an echo is worth guessing.
	slowTrip = 40 * time.Millisecond
	// The link is judged by the fastest of this many round trips, so that a busy moment does not make it slow.
	tripsKept = 16
	// While the link is fast, only one input in this time is numbered, and so costs an acknowledgement.
	sampleEvery = time.Second
	// maxPending bounds the keys that wait for their echo.
	maxPending = 128
)

// Predictor guesses for one viewer of one terminal. The zero value is ready.
type Predictor struct {
	seq        int64
	numberedAt time.Time
	trips      []time.Duration
	// timed is the last input whose round trip was measured.
	timed int64

	// pending are the keys whose effect has not been seen, oldest first.
	pending []key
	// seen is the caret's line in the last frame.
	seen line
	// echoed counts the characters just before the caret that the program was seen
	// to echo, which are all that Backspace is known to erase.
	echoed  int
	trusted bool
}

// key is a character, backspace or unknown.
type key struct {
	r      rune
	seq    int64
	sentAt time.Time
}

const (
	backspace rune = 0x7f
	// unknown stands for input whose effect cannot be guessed.
	unknown rune = -1
)

// Typed numbers an input that is about to be sent, if it is typing that may be guessed or is to be timed.
func (p *Predictor) Typed(in *api.ViewerInput, now time.Time) {
	if len(in.Data)+len(in.Paste)+len(in.Keys) == 0 {
		return
	}
	if p.isFast() && now.Sub(p.numberedAt) < sampleEvery {
		return
	}
	p.seq++
	p.numberedAt = now
	in.Seq = p.seq
	add := func(r rune) { p.pending = append(p.pending, key{r: r, seq: p.seq, sentAt: now}) }
	rest := in.Data
	for len(rest) > 0 && len(p.pending) < maxPending {
		r, size := utf8.DecodeRune(rest)
		if r != backspace && (r == utf8.RuneError || !unicode.IsPrint(r) || runeWidth(r) == 0) {
			break
		}
		add(r)
		rest = rest[size:]
	}
	if len(rest)+len(in.Paste)+len(in.Keys) > 0 {
		p.pending = p.pending[:min(len(p.pending), maxPending)]
		add(unknown)
	}
}

// Reset drops every guess, for a link that has broken or a viewer that leaves.
func (p *Predictor) Reset() {
	p.pending = nil
	p.distrust()
}

func (p *Predictor) distrust() {
	p.trusted = false
	p.echoed = 0
}

// Shown compares the guesses with a frame. The rows are the screen after it.
func (p *Predictor) Shown(f *api.Frame, rows []api.StyledRow, now time.Time) {
	if f.Panel != nil {
		p.Reset()
	}
	p.measure(f.Ack, now)
	if p.isFast() {
		// No guess is shown until tripsKept slow trips have followed, which is time enough to learn the line.
		p.pending = p.pending[p.countUpTo(f.Ack.Seq):]
		p.seen = line{}
		p.distrust()
		return
	}
	shown := caretLine(f.FrameState, rows)
	if !shown.sameAs(p.seen) && !p.explain(shown, p.countUpTo(f.Ack.Seq)) {
		p.distrust()
	}
	p.seen = shown
	if unanswered := p.countUpTo(f.Ack.Settled); unanswered > 0 {
		p.pending = p.pending[unanswered:]
		p.distrust()
	}
	if f.Ack.Secret {
		p.distrust()
	}
}

// isFast reports whether the last round trip was too short to be worth a guess.
func (p *Predictor) isFast() bool { return len(p.trips) > 0 && p.trips[len(p.trips)-1] < slowTrip }

// countUpTo is how many of the pending keys came with inputs up to seq.
func (p *Predictor) countUpTo(seq int64) (n int) {
	for n < len(p.pending) && p.pending[n].seq <= seq {
		n++
	}
	return n
}

func (p *Predictor) measure(ack api.InputAck, now time.Time) {
	n := p.countUpTo(ack.Seq)
	if n == 0 || p.pending[n-1].seq != ack.Seq || ack.Seq <= p.timed {
		return
	}
	p.timed = ack.Seq
	trip := now.Sub(p.pending[n-1].sentAt) - time.Duration(ack.AgeMicros)*time.Microsecond
	p.trips = append(p.trips[max(len(p.trips)+1-tripsKept, 0):], trip)
}

// explain looks, among the first keys, for a stretch that turns the line last seen
// into the one now shown. If there is one, it and the keys before it are done with.
func (p *Predictor) explain(shown line, delivered int) bool {
	for first := range delivered {
		guess, echoed := p.seen.clone(), p.echoed
		if first > 0 {
			echoed = 0
		}
		for i := first; i < delivered && guess.press(p.pending[i].r); i++ {
			r := p.pending[i].r
			if r == backspace {
				echoed = max(echoed-1, 0)
			} else {
				echoed++
			}
			if guess.sameUpToCaret(shown) {
				p.pending = p.pending[i+1:]
				// A mask such as "*" also appears when it is typed, so only a letter or a digit proves an echo.
				p.trusted = p.trusted && first == 0 || unicode.IsLetter(r) || unicode.IsDigit(r)
				p.echoed = echoed
				return true
			}
		}
	}
	return false
}

// Active reports whether Overlay may have something to show.
func (p *Predictor) Active() bool {
	return p.trusted && len(p.pending) > 0 && len(p.trips) > 0 && slices.Min(p.trips) >= slowTrip
}

// Overlay returns the screen of the last frame with the guesses on it, underlined. It changes neither argument.
func (p *Predictor) Overlay(rows []api.StyledRow, cursor api.FrameCursor) ([]api.StyledRow, api.FrameCursor) {
	if !p.Active() || p.seen.y >= len(rows) {
		return rows, cursor
	}
	guess, erasable, pressed := p.seen.clone(), p.echoed, 0
	for _, k := range p.pending {
		if k.r == backspace {
			erasable--
		} else {
			erasable++
		}
		if erasable < 0 || !guess.press(k.r) {
			break
		}
		pressed++
	}
	if pressed == 0 {
		return rows, cursor
	}
	rows = slices.Clone(rows)
	rows[guess.y].Runs = guess.runs()
	if cursor.Y == guess.y && cursor.X == p.seen.x {
		cursor.X = guess.x
	}
	return rows, cursor
}
