package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"panemesh/api"
)

// several is a request that takes --all.
type several interface {
	api.Request
	Several() *api.OnTerminals
}

// onEach makes a plain call, or with --all one for each terminal that the target matches.
func onEach[Req several](ctx context.Context, s *session, req Req) error {
	return forEach(ctx, s, req, func() (api.Result, int, error) {
		res := s.command.NewResult()
		return res, 0, s.Call(ctx, s.command, req, res, api.IO{})
	})
}

// failedItem stands in for the result of one terminal.
type failedItem struct {
	api.Failure
	api.PanelRef
}

// forEach aims a request at each of its terminals in turn, and exits with the highest code that call gave.
func forEach(ctx context.Context, s *session, req several, call func() (res api.Result, code int, err error)) error {
	if !req.Several().All {
		res, code, err := call()
		if err != nil {
			return err
		}
		return s.printWithExit(res, code)
	}
	list, err := api.Ls.Call(ctx, s, &api.LsRequest{Common: api.Common{Machine: req.Head().Machine}, Match: req.Several().Terminal})
	if err != nil {
		return err
	}
	return forListed(ctx, s, req, list, call)
}

func forListed(ctx context.Context, s *session, req several, list *api.LsResult, call func() (api.Result, int, error)) (err error) {
	head, base := req.Head(), req.Head().OpID
	targets := slices.DeleteFunc(slices.Clone(list.Terminals), func(t api.Terminal) bool { return t.Ended != nil })
	if len(targets) == 0 || s.command == api.TagAdd.Command || s.command == api.TagRemove.Command {
		targets = list.Terminals
	}
	var all struct {
		OK    bool  `json:"ok"`
		Items []any `json:"items"`
		api.Reach
	}
	worst := 0
	for _, t := range targets {
		if req.Several().Aim(t.PanelID); base != "" {
			head.OpID = "op-" + api.TokenFrom(base) + api.TokenFrom(base+t.PanelID)
		} else {
			head.OpID = ""
		}
		res, code, err := call()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		p, item := s.page(), any(res)
		if err != nil {
			failure := api.AsError(err)
			failure.Next = nextForItem(failure.Next, base, head.OpID, t.PanelID)
			p.remark("%s on %s: %s", t.Name, t.Machine, failure.Message)
			p.next(failure.Next)
			item, code = failedItem{api.Failure{Error: failure}, api.PanelRef{PanelID: t.PanelID, PaneID: t.PaneID, Machine: t.Machine}}, exitFailure
			if chosen := (*exit)(nil); errors.As(s.reported(err), &chosen) {
				code = chosen.code
			}
		} else if !s.json {
			renderers[s.command](p, res)
		}
		if err := p.flush(); err != nil {
			return err
		}
		all.Items, worst = append(all.Items, item), max(worst, code)
	}
	if all.OK, all.Reach = worst == 0, list.Reach; s.json {
		err = s.printJSON(all)
	}
	return cmp.Or(err, exitWith(worst, nil))
}

// nextForItem corrects advice to repeat a command under the operation id of one terminal.
// With --all that id would give rise to new ones, and every terminal would be acted on again.
func nextForItem(next, base, own, panelID string) string {
	switch flag := "--op-id " + own; {
	case own == "" || !strings.Contains(next, flag):
		return next
	case base != "":
		return strings.ReplaceAll(next, flag, "--op-id "+base)
	default:
		return fmt.Sprintf("repeat the command for %s alone, without --all and with %s; it takes effect only once", panelID, flag)
	}
}
