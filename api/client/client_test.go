package client

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"panemesh/api"
	"panemesh/api/wire"
)

type daemonFunc func(context.Context, *api.Command, api.Request, api.Result) error

func (f daemonFunc) Call(ctx context.Context, cmd *api.Command, req api.Request, res api.Result, _ api.IO) error {
	return f(ctx, cmd, req, res)
}

var (
	errCut    = api.Errorf(api.CodeOutcomeUnknown, "no answer came")
	errAsleep = api.Errorf(api.CodeUnreachable, "it is asleep")
)

func TestARetryDoesNotStartATimeOutAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sends []api.AgentsSendRequest
		waits := 0
		c := &Client{Daemon: daemonFunc(func(_ context.Context, _ *api.Command, req api.Request, res api.Result) error {
			if send, ok := req.(*api.AgentsSendRequest); ok {
				sends = append(sends, *send)
				if len(sends) == 1 {
					time.Sleep(10 * time.Second)
					return errCut
				}
				*res.(*api.AgentsSendResult) = api.AgentsSendResult{Turn: "turn", Delivery: &api.Delivery{State: api.DeliveryTaken}}
				return nil
			}
			waits++
			if waits < 3 {
				time.Sleep(10 * time.Second)
				return errAsleep
			}
			time.Sleep(req.(*api.AgentsAwaitRequest).Timeout.Duration())
			res.(*api.AgentsAwaitResult).TimedOut = true
			return nil
		})}
		began := time.Now()
		res, err := api.AgentsSend.Call(t.Context(), c, &api.AgentsSendRequest{Wait: true, Patience: api.Patience{Timeout: new(api.Seconds(60))}})
		if err != nil || !res.TimedOut || time.Since(began) != time.Minute {
			t.Errorf("%+v, %v, after %v", res, err, time.Since(began))
		}
		if len(sends) != 2 || sends[0].OpID == "" || sends[0].OpID != sends[1].OpID || sends[0].Patience != sends[1].Patience {
			t.Errorf("the prompt was sent as %+v", sends)
		}
	})
}

func TestAChangeIsRepeatedUnderOneID(t *testing.T) {
	for name, test := range map[string]struct {
		repeat bool
		// The last of the failures goes on for good.
		failures []error
		want     error
	}{
		"for a person":              {true, []error{errCut, errAsleep, nil}, nil},
		"not for a script":          {false, []error{errCut, nil}, errCut},
		"not if it never left":      {true, []error{errAsleep, nil}, errAsleep},
		"and its end stays unknown": {true, []error{errCut, errAsleep}, errCut},
	} {
		synctest.Test(t, func(t *testing.T) {
			ids := map[string]bool{}
			tries := 0
			c := &Client{RepeatChanges: test.repeat, Daemon: daemonFunc(func(_ context.Context, _ *api.Command, req api.Request, _ api.Result) error {
				ids[req.Head().OpID] = true
				tries++
				return test.failures[min(tries, len(test.failures))-1]
			})}
			_, err := api.PanelsClose.Call(t.Context(), c, new(api.PanelRequest))
			if !errors.Is(err, test.want) || len(ids) != 1 || ids[""] {
				t.Errorf("%s: %v, under %v", name, err, ids)
			}
		})
	}
}

func TestALongChangeIsRepeatedToo(t *testing.T) {
	for _, cmd := range []*api.Command{api.Start.Command, api.Land.Command, api.HandOff.Command, api.AgentsSend.Command} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			c := &Client{RepeatChanges: true, Daemon: daemonFunc(func(context.Context, *api.Command, api.Request, api.Result) error {
				if tries++; tries > 1 {
					return nil
				}
				time.Sleep(time.Hour)
				return errCut
			})}
			if err := c.Call(t.Context(), cmd, cmd.NewRequest(), cmd.NewResult(), api.IO{}); err != nil {
				t.Errorf("%s: %v", cmd.Name, err)
			}
		})
	}
}

func TestAPersonAtAScreenIsNotToldToUseAFlag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Client{RepeatChanges: true, Daemon: daemonFunc(func(_ context.Context, cmd *api.Command, req api.Request, _ api.Result) error {
			return wire.Explain(&wire.LinkError{Sent: true, Err: wire.ErrSilent}, "devbox", api.CodeUnreachable, cmd, req)
		})}
		_, err := api.PanelsClose.Call(t.Context(), c, new(api.PanelRequest))
		if !api.Is(err, api.CodeOutcomeUnknown) || strings.Contains(api.AsError(err).Next, "--op-id") {
			t.Errorf("%#v", err)
		}
	})
}
