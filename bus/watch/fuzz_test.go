package watch

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"panemesh/api"
)

// withHistory is a machine on which a few things have happened.
func withHistory(f *testing.F) *machine {
	m := newMachine(f)
	m.create("api", "Web", "docs")
	m.agent("api", api.Working, api.Blocked, api.Working, api.Idle)
	m.agent("Web", api.Working, api.Idle)
	m.exit("Web")
	m.archive("docs")
	return m
}

// drain reads from the start of the journal until an answer is empty.
func (m *machine) drain(t *testing.T, req api.WatchRequest) (gens []uint64, entries []api.WatchEntry) {
	req.Start, req.Wait = "earliest", ms(0)
	for {
		res, err := api.Watch.Call(t.Context(), m.handlers, &req)
		must(t, err)
		if len(res.Entries) == 0 {
			return gens, entries
		}
		for _, e := range res.Entries {
			gens, entries = append(gens, e.Gen), append(entries, e)
		}
		req.Resume = res.Resume
	}
}

// Filters only leave entries out, each just what it says, and a limit changes only how they are split.
func FuzzFilter(f *testing.F) {
	m := withHistory(f)
	kinds := []string{api.EventAgentReady, api.EventAgentBusy, api.EventAgentBlocked, api.EventPaneCreated, api.EventPaneGone, api.EventPanelExited}
	f.Add(uint8(0), uint8(0), uint8(0), uint8(0), "")
	f.Add(uint8(0b101), uint8(0b011), uint8(0b010), uint8(1), "A")
	f.Add(uint8(0b111000), uint8(0b100), uint8(0), uint8(200), "wEb")
	f.Fuzz(func(t *testing.T, kindBits, paneBits, excludedBits, limit uint8, name string) {
		panes := []string{m.pane("api").ID, m.pane("Web").ID, m.pane("docs").ID}
		req := api.WatchRequest{
			Kinds: chosen(kinds, kindBits), Panes: chosen(panes, paneBits), ExcludePanes: chosen(panes, excludedBits),
			NameContains: name[:min(len(name), api.MaxText)], Limit: new(1 + int(limit)),
		}
		var want []uint64
		_, all := m.drain(t, api.WatchRequest{})
		for _, e := range all {
			if (req.Kinds == nil || slices.Contains(req.Kinds, e.Kind)) && (req.Panes == nil || slices.Contains(req.Panes, e.PaneID)) &&
				!slices.Contains(req.ExcludePanes, e.PaneID) && strings.Contains(strings.ToLower(e.PaneName), strings.ToLower(name)) {
				want = append(want, e.Gen)
			}
		}
		if got, _ := m.drain(t, req); !slices.Equal(got, want) || len(all) < 10 {
			t.Fatalf("%+v gives the entries %v of %d, want %v", req, got, len(all), want)
		}
	})
}

func chosen(from []string, bits uint8) (picked []string) {
	for i, item := range from {
		if bits>>i&1 == 1 {
			picked = append(picked, item)
		}
	}
	return picked
}

// Whatever a caller passes as its cursor is refused, or leads to the present in answers within the limit.
func FuzzCursor(f *testing.F) {
	m := withHistory(f)
	for _, seed := range []string{
		`{"epoch":"NOW","gen":3}`, `{"epoch":"other","gen":3}`, `{"epoch":"NOW","gen":18446744073709551615}`, `[]`, `null`,
		`{"epoch":"NOW","gen":1,"cadence":{"settling":[{"entry":{"kind":"agent.ready"},"arrived":"9999-12-31T23:59:59Z"}],"due":[{"kind":"pane.gone"}]}}`,
		`{"epoch":"NOW","cadence":{"batch":[{"kind":"agent.idle","panelId":"p"}],"idle":{"p":{"told":"0001-01-01T00:00:00Z"}}}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		const limit = 4
		resume := &api.WatchResume{Cursor: json.RawMessage(strings.ReplaceAll(cursor, "NOW", m.Epoch()))}
		for round := range 20 + len(cursor) {
			res, err := api.Watch.Call(t.Context(), m.handlers, &api.WatchRequest{Resume: resume, Limit: new(limit), Wait: ms(0)})
			switch {
			case round == 0 && api.Is(err, api.CodeInvalid):
				return
			case err != nil || len(res.Entries) > limit:
				t.Fatalf("answer %d to %s is %+v, %v", round, cursor, res, err)
			case len(res.Entries) == 0 && res.Reset == nil:
				if res.Epoch != m.Epoch() || res.Generation != m.Generation() {
					t.Fatalf("%s stalls at %+v", cursor, res)
				}
				return
			}
			resume = res.Resume
		}
		t.Fatalf("%s never reaches the present", cursor)
	})
}
