package terminal

import (
	"context"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"panemesh/api"
	"panemesh/pane/panel"
)

func (s *Service) run(ctx context.Context, req *api.RunRequest, streams api.IO) (*api.RunResult, error) {
	p, err := s.Panes.Panel(ctx, req.Target())
	if err == nil {
		err = p.RefuseOwn(req.From)
	}
	if err != nil {
		return nil, err
	}
	return p.Run(ctx, req, func(typed api.RunTyped) {
		if streams.Item != nil {
			_ = streams.Send(typed) // A caller that has gone ends ctx.
		}
	})
}

func receipt(sent api.Sent, err error) (*api.PanelsInputResult, error) {
	sent.NextCommand = "runpane peek " + sent.PanelID
	return &api.PanelsInputResult{Outcome: api.Done, Sent: sent}, err
}

func send(ctx context.Context, p *panel.Panel, req *api.SendRequest) (*api.PanelsInputResult, error) {
	return receipt(p.Send(ctx, req))
}

func sendKeys(ctx context.Context, p *panel.Panel, req *api.SendKeysRequest) (*api.PanelsInputResult, error) {
	return receipt(p.SendKeys(ctx, req))
}

func paste(ctx context.Context, p *panel.Panel, req *api.PasteRequest) (*api.PanelsInputResult, error) {
	if req.Text == nil || *req.Text == "" {
		return nil, api.Errorf(api.CodeInvalid, "there is no text to paste").WithNext("runpane help paste")
	}
	return receipt(p.Paste(ctx, *req.Text, req.ExpectAgent))
}

var signalWords = map[string]string{"INTERRUPT": "INT", "TERMINATE": "TERM", "HANGUP": "HUP"}

func signal(ctx context.Context, p *panel.Panel, req *api.SignalRequest) (*api.SignalResult, error) {
	res := &api.SignalResult{Outcome: api.Done, PanelRef: p.Ref(), Signal: strings.ToLower(req.Signal)}
	if res.Signal == api.SignalFreeze || res.Signal == api.SignalResume {
		return res, p.Freeze(ctx, res.Signal == api.SignalFreeze)
	}
	name := strings.TrimPrefix(strings.ToUpper(req.Signal), "SIG")
	if short, ok := signalWords[name]; ok {
		name = short
	}
	sig := unix.SignalNum("SIG" + name)
	if number, err := strconv.ParseUint(req.Signal, 10, 8); err == nil {
		sig = syscall.Signal(number)
	}
	if res.Signal = unix.SignalName(sig); res.Signal == "" {
		return nil, api.Errorf(api.CodeInvalid, "there is no signal %q", req.Signal).WithNext("runpane help signal")
	}
	return res, p.Signal(ctx, sig)
}

func note(_ context.Context, p *panel.Panel, req *api.NoteRequest) (*api.NoteResult, error) {
	left, err := p.Note(req.Text())
	return &api.NoteResult{Outcome: api.Done, PanelRef: p.Ref(), Note: left}, err
}

func wait(ctx context.Context, p *panel.Panel, req *api.WaitRequest) (*api.WaitResult, error) {
	return p.Expect(ctx, req)
}

func snapshot(ctx context.Context, p *panel.Panel, req *api.SnapshotRequest) (*api.SnapshotResult, error) {
	return p.Snapshot(ctx, req.Viewing, false), nil
}

func peek(ctx context.Context, p *panel.Panel, req *api.PeekRequest) (*api.SnapshotResult, error) {
	if req.Viewing == (api.Viewing{}) && !req.Screen {
		return p.Snapshot(ctx, api.Viewing{Tail: new(60), Unwrap: true}, false), nil
	}
	return p.Snapshot(ctx, req.Viewing, req.Screen), nil
}

func log(ctx context.Context, p *panel.Panel, req *api.LogRequest) (*api.LogResult, error) {
	return p.Log(ctx, req)
}
