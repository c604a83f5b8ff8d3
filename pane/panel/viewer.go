package panel

import (
	"bytes"
	"context"
	"regexp"
	"sync"

	"panemesh/api"
	"panemesh/term/screen"
	"panemesh/term/shell"
)

// Glance calls look with the screen, which it must not keep, with the holder of the
// input and with the program's end, if any. The channel closes when one of them may have changed.
func (p *Panel) Glance(look func(*screen.Terminal, api.InputHolder, *api.Ending)) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	look(p.state.Screen(), p.holderLocked(), p.state.Ending)
	return p.state.nextChange()
}

// SecretWatch returns a function that reports whether the program seems to be asking for a password.
// It is cheap enough for every frame: it reads the user's own pattern once, and does not probe.
func (p *Panel) SecretWatch() func() bool {
	ownPattern := sync.OnceValue(p.state.secretPrompt)
	return func() bool {
		var v shell.View
		p.With(func(s *State) { v = s.view() })
		return shell.MayAskSecret(v, ownPattern())
	}
}

// enterKey matches Enter as a terminal sends it, with or without the kitty keyboard protocol.
var enterKey = regexp.MustCompile(`[\r\n]|\x1b\[13(;(1|65|129|193)(:1)?)?u`)

// Operate writes what a viewer did. If that is typing, and allowed, it calls typing first.
func (p *Panel) Operate(ctx context.Context, viewer string, in api.ViewerInput, typing func()) error {
	ctx = context.WithValue(ctx, viewerKey{}, viewer)
	var typed, reported []byte
	p.With(func(s *State) { typed, reported = encodeInput(s.Screen(), in) })
	// Nobody needs to be told that a report was refused.
	if len(reported) > 0 && p.mayWrite(ctx) == nil {
		if err := p.gone(p.host.Keeper.Write(ctx, p.Terminal, reported)); err != nil {
			return err
		}
	}
	if len(typed) == 0 && in.Keys == "" {
		return nil
	}
	if err := p.mayWrite(ctx); err != nil {
		return err
	}
	typing()
	if len(typed) > 0 {
		entered := enterKey.Match(in.Data)
		if entered {
			p.BeforeEnter(ctx)
		}
		p.With(func(s *State) { s.noteKeys(typed) })
		if err := p.Write(ctx, string(typed)); err != nil {
			return err
		}
		if entered {
			p.With((*State).answeredByHand)
		}
	}
	if in.Keys == "" {
		return nil
	}
	_, err := p.Input(ctx, &api.PanelsInputRequest{Keys: in.Keys})
	return err
}

// encodeInput puts a viewer's input in the form that the program has asked for.
func encodeInput(t *screen.Terminal, in api.ViewerInput) (typed, reported []byte) {
	modes := t.Modes()
	typed, reported = in.Data, in.Report
	if len(in.Paste) > 0 && modes.BracketedPaste {
		// Without Escape, nothing in the text can end the paste.
		typed = append(append(append(typed, pasteStart...), bytes.ReplaceAll(in.Paste, []byte("\x1b"), nil)...), pasteEnd...)
	} else {
		typed = append(typed, in.Paste...)
	}
	if in.Mouse != nil {
		reported = append(reported, t.EncodeMouse(*in.Mouse)...)
	}
	switch {
	case in.Focus == nil || !modes.Focus:
	case *in.Focus:
		reported = append(reported, "\x1b[I"...)
	default:
		reported = append(reported, "\x1b[O"...)
	}
	return typed, reported
}
