package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"panemesh/api"
	"panemesh/bus/durable"
	"panemesh/cmd/internal/console"
)

func init() {
	drive(api.Attach, attach)
	show(api.Attach, showViewEnd)
	drive(api.PanelsView, viewFrames)
	show(api.PanelsView, showViewEnd)
	show(api.PanelsViewers, showViewers)
	show(api.Detach, func(p *page, r *api.DetachResult) {
		p.line("Detached %s from %s.", counted(len(r.Detached), "viewer"), r.PanelID)
	})
	show(api.Take, func(p *page, r *api.HoldResult) {
		p.line("Only %s can type into %s now.", r.Holder, r.PanelID)
		if r.Holder.Viewer == "" && r.Holder.PanelID == "" {
			p.next("runpane attach " + r.PanelID)
		} else {
			p.next("runpane give " + r.PanelID)
		}
	})
	show(api.Give, func(p *page, r *api.HoldResult) { p.line("Everybody can type into %s.", r.PanelID) })
	drive(api.Rec, record)
	show(api.Rec, func(p *page, r *api.RecResult) {
		if r.Path != "" {
			p.line("Wrote %s to %s: %s.", counted(r.Events, "event"), r.Path, time.Duration(r.DurationMs)*time.Millisecond)
		}
		if r.Incomplete {
			p.remark("The log has lost a part of the output; the recording has a marker there.")
		}
	})
}

func attach(ctx context.Context, s *session, req *api.AttachRequest) error {
	if !s.hasScreen() {
		return api.Errorf(api.CodeInvalid, "attach is for a person: its input and output must be a terminal that can move its cursor").
			WithNext("to read the screen, `runpane panels screen --panel %s`; over ssh, add -t", req.Terminal)
	}
	s.outlastStops()
	res, err := console.Attach(ctx, s.In.(*os.File), s.Out.(*os.File), s, *req)
	if err != nil {
		return err
	}
	return s.print(res)
}

func showViewEnd(p *page, r *api.ViewResult) {
	switch {
	case r.Ended != nil:
		p.remark("[the program of %s %s]", r.PanelID, r.Ended)
	case r.Reason == api.ViewDetached:
		p.remark("[detached from %s by `runpane detach`]", r.PanelID)
	case r.PanelID != "":
		p.remark("[detached from %s on %s]", r.PanelID, r.Machine)
	}
}

func viewFrames(ctx context.Context, s *session, req *api.ViewRequest) error {
	res, err := api.PanelsView.Open(ctx, s, req, api.IO{Item: func(frame json.RawMessage) error {
		_, err := fmt.Fprintf(s.Out, "%s\n", frame)
		return err
	}})
	switch {
	case err != nil:
		return err
	case s.json:
		return json.NewEncoder(s.Out).Encode(res)
	}
	return s.print(res)
}

func showViewers(p *page, r *api.ViewersResult) {
	var rows [][]string
	for _, v := range r.Viewers {
		size, typed := fmt.Sprintf("%dx%d", v.Cols, v.Rows), p.ago(v.TypedAt)
		if v.ReadOnly {
			size, typed = "-", "read-only"
		}
		rows = append(rows, []string{v.ID, v.Machine, size, p.ago(v.Since), typed})
	}
	if rows == nil {
		p.line("Nobody is attached to %s.", r.PanelID)
	} else {
		p.table([]string{"VIEWER", "MACHINE", "SIZE", "ATTACHED", "TYPED"}, rows)
	}
	if r.Holder != (api.InputHolder{}) {
		p.line("The input has been taken by %s.", r.Holder)
	}
}

func record(ctx context.Context, s *session, req *api.RecRequest) (err error) {
	var res *api.RecResult
	switch toFile := req.Output != "" && req.Output != "-"; {
	case toFile:
		res, err = recordTo(ctx, s, req)
	case s.json || req.Force:
		err = api.Errorf(api.CodeInvalid, "rec takes --json and --force only with --output FILE").WithNext("runpane help rec")
	default:
		res, err = api.Rec.Open(ctx, s, req, api.IO{Out: s.Out})
	}
	if err != nil {
		return err
	}
	return s.print(res)
}

func recordTo(ctx context.Context, s *session, req *api.RecRequest) (res *api.RecResult, err error) {
	path, err := filepath.Abs(req.Output)
	if err != nil {
		return nil, err
	}
	switch info, err := os.Lstat(path); {
	case err != nil:
	case !info.Mode().IsRegular():
		return nil, api.Errorf(api.CodeInvalid, "%s is not a plain file", path).WithNext("leave out --output, and redirect the output")
	case !req.Force:
		return nil, api.Errorf(api.CodeConflict, "%s exists", path).WithNext("choose another name, or add --force")
	}
	// What a terminal has shown may be as private as its log.
	err = durable.Replace(path, 0o600, func(f *os.File) (err error) {
		if res, err = api.Rec.Open(ctx, s, req, api.IO{Out: f}); err == nil {
			res.Path = path
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = api.Errorf(api.CodeNotFound, "there is no folder %s", filepath.Dir(path))
	}
	return res, err
}
