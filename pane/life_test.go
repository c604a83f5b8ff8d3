package pane

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"panemesh/api"
	"panemesh/bus"
)

const scripts = `echo '{"scripts": {"setup": "true", "archive": "true"}}' >pane.json; git add .; git commit -qm scripts`

// Each operation is crashed before and after each of its writes, and is then repeated as a caller would.
func TestCrashAtEveryStep(t *testing.T) {
	type scene struct {
		pane api.PaneRecord
		op   func() error
	}
	plant := func(r *rig, order Order) func() error {
		return func() error { _, err := r.Plant(r.ctx, order); return err }
	}
	for name, c := range map[string]struct {
		ends   state
		agents int
		set    func(r *rig, seed string) scene
	}{
		"arrive": {open, 1, func(r *rig, seed string) scene {
			r.sh(r.repo, "echo mine >work; echo secret >.env")
			order := freshOrder(seed)
			order.Task = r.sent(r.repo, seed)
			order.Task.Name, order.Task.Branch, order.Task.Panels = seed, seed, cursor
			pane, _, err := r.planPane(r.ctx, order, nil)
			r.must(err)
			return scene{pane, plant(r, order)}
		}},
		"archive": {archived, 0, func(r *rig, seed string) scene {
			pane := r.working(seed)
			return scene{pane, func() error { _, err := r.putAway(pane.ID); return err }}
		}},
		"restore": {open, 1, func(r *rig, seed string) scene {
			pane := r.working(seed)
			_, err := r.putAway(pane.ID)
			r.must(err)
			return scene{pane, func() error { return r.bringBack(pane.ID) }}
		}},
		"leave and stay": {open, 1, func(r *rig, seed string) scene {
			pane := r.working(seed)
			launches := r.Launches(r.ctx, pane)
			var undoing bool
			return scene{pane, func() error {
				if !undoing {
					r.must(r.Leave(r.ctx, pane.ID, toLaptop, launches))
				}
				undoing = true
				_, _, err := r.Stay(r.ctx, pane.ID, toLaptop.Handoff, launches)
				return err
			}}
		}},
		"hand back": {open, 1, func(r *rig, seed string) scene {
			pane := r.working(seed)
			return scene{pane, plant(r, r.moveAway(pane))}
		}},
		"withdraw": {moved, 0, func(r *rig, seed string) scene {
			pane := r.working(seed)
			order := r.moveAway(pane)
			r.must(plant(r, order)())
			return scene{pane, func() error { _, err := r.Unplant(r.ctx, order.Seed, 1); return err }}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sh(r.repo, scripts)
			for n := 1; ; n++ {
				s := c.set(r, fmt.Sprint("task", n))
				crashed := r.crashes(n, s.op)
				if crashed {
					r.restart()
					r.must(s.op())
				}
				r.same([]any{n, r.state(s.pane.ID), len(r.RunningAgents(s.pane.ID))}, []any{n, c.ends, c.agents})
				r.wantWhole(s.pane)
				r.same(len(bus.Own[api.PaneRecord](r.Bus)), n)
				if !crashed {
					r.same(n > 2, true)
					return
				}
			}
		})
	}
}

func TestEveryPairOfOperationsRaces(t *testing.T) {
	for _, from := range []state{open, moved, archived} {
		t.Run(string(from), func(t *testing.T) {
			r := newRig(t)
			var pane api.PaneRecord
			var panelID string
			var back Order
			var away bool
			ops := []func() error{
				func() error { _, err := r.putAway(pane.ID); return err },
				func() error { return r.bringBack(pane.ID) },
				func() error {
					_, err := r.resumePanels(r.ctx, &api.PanelsResumeRequest{OnAgent: api.OnAgent{Panel: panelID}})
					return err
				},
				func() error {
					_, err := r.Open(r.ctx, pane, Start{Seed: api.NewOpID()})
					return errors.Join(err, r.Activate(pane.ID, ""))
				},
				func() error {
					// A Pane that has moved gets its task back, and any other hands it off.
					if from == moved {
						_, err := r.Plant(r.ctx, back)
						away = away && err != nil
						return err
					}
					if _, err := r.leave(pane); err != nil {
						return err
					}
					away = true
					return r.Moved(r.ctx, pane.ID, api.Move{Handoff: toLaptop.Handoff, PaneID: "there"}, "")
				},
			}
			for i := range ops {
				// A handoff does not race with itself: its source lets one begin at a time.
				for j := i; j < len(ops) && i < len(ops)-1; j++ {
					pane = r.working(fmt.Sprint("pair", i, j))
					panelID, away = pane.ActivePanel, from == moved
					switch from {
					case moved:
						back = r.moveAway(pane)
					case archived:
						_, err := r.putAway(pane.ID)
						r.must(err)
					}
					var racing sync.WaitGroup
					for _, op := range []func() error{ops[i], ops[j]} {
						racing.Go(func() {
							if err := op(); err != nil && !api.Is(err, api.CodeConflict, api.CodeNotFound) {
								t.Errorf("%s: %v", pane.Name, err)
							}
						})
					}
					racing.Wait()
					agents := 0
					for _, other := range bus.Own[api.PaneRecord](r.Bus) {
						if other.Name == pane.Name {
							agents += len(r.RunningAgents(other.ID))
						}
					}
					if agents > 1 || away && agents > 0 {
						t.Fatalf("%s has %d agents here, and its task is away: %v", pane.Name, agents, away)
					}
					r.wantWhole(pane)
				}
			}
		})
	}
}

func TestAMovedTaskIsNotForked(t *testing.T) {
	r := newRig(t)
	pane := r.working("task")
	r.moveAway(pane)
	refused := func(err error) {
		t.Helper()
		if !api.Is(err, api.CodeConflict) || !strings.Contains(err.Error(), "moved to laptop, where it is the Pane there") {
			t.Fatalf("got %v", err)
		}
	}
	_, err := r.resumePanels(r.ctx, &api.PanelsResumeRequest{OnAgent: api.OnAgent{Panel: pane.ActivePanel}})
	refused(err)
	_, err = r.putAway(pane.ID)
	r.must(err)
	refused(r.bringBack(pane.ID))
}

func TestARestoredAgentKeepsItsMode(t *testing.T) {
	r := newRig(t)
	commands := func(id string) string { return r.RunningAgents(id)[0].Command }
	narrow := freshOrder("narrow")
	narrow.Task.Panels = []api.Launch{{Tool: cursor[0].Tool, Permissions: []string{"--mode", "ask"}}}
	setFullAccess := func(on bool) {
		r.must(os.WriteFile(r.Dir.Join("config.toml"), fmt.Appendf(nil, "[agents]\nfull_access = %v\n", on), 0o600))
	}
	for order, fullAccess := range map[*Order]bool{&narrow: false, new(freshOrder("plain")): false, new(freshOrder("wide")): true} {
		setFullAccess(fullAccess)
		pane, _, err := r.Create(r.ctx, *order)
		r.must(err)
		before := commands(pane.ID)
		setFullAccess(!fullAccess)
		_, err = r.putAway(pane.ID)
		r.must(errors.Join(err, r.bringBack(pane.ID)))
		r.same(commands(pane.ID), before)
	}
}

func TestFullAccessIsNotForAStrangersCode(t *testing.T) {
	r := newRig(t)
	r.must(os.WriteFile(r.Dir.Join("config.toml"), []byte("[agents]\nfull_access = true\n"), 0o600))
	for _, untrusted := range []bool{false, true} {
		order := freshOrder(api.NewToken())
		order.Task.Untrusted = untrusted
		pane, first, err := r.Create(r.ctx, order)
		r.must(err)
		later, err := r.Open(r.ctx, pane, Start{Launch: cursor[0], Seed: api.NewToken()})
		r.must(err)
		shell, err := r.Open(r.ctx, pane, Start{Seed: api.NewToken()})
		r.must(err)
		guest, err := r.panels.StartGuest(r.ctx, shell.Panel, cursor[0].Tool, "", "", r.panels.TurnID(api.NewToken()))
		r.must(err)
		r.must(first.End(r.ctx, api.EndClosed))
		resumed, _, err := r.panels.Resume(r.ctx, first.Panel)
		r.must(err)
		for _, command := range []string{first.Record().Command, later.Record().Command, guest.Command, resumed.Record().Command} {
			r.same(strings.Contains(command, "--force"), !untrusted)
		}
	}
}

func TestUnplant(t *testing.T) {
	r := newRig(t)
	team := api.SessionRecord{ID: api.MakeID(api.KindSession, r.Bus.MachineID(), "team"), Name: "team"}
	r.must(r.Bus.Put(team, api.Event{}))
	for edit, wantKept := range map[string]bool{"true": false, "echo mine >work": true, "echo mine >x.db": true, "git commit -q --allow-empty -m mine": true} {
		order := freshOrder(api.NewToken())
		order.Session = team.ID
		pane, _, err := r.Create(r.ctx, order)
		r.must(err)
		r.same(len(r.Roster.Members(team.ID)), 1)
		r.sh(pane.WorktreePath, edit)
		kept, err := r.Unplant(r.ctx, order.Seed, 1)
		r.must(err)
		_, gone := os.Stat(pane.WorktreePath)
		_, listed := own[api.PaneRecord](r.Service, pane.ID)
		r.same([]bool{strings.Contains(kept, pane.WorktreePath), gone == nil, listed}, []bool{wantKept, wantKept, wantKept})
		r.same(len(r.Roster.Members(team.ID))+len(r.Roster.Panels(pane.ID)), 0)
	}
}

func TestHandBack(t *testing.T) {
	r := newRig(t)
	pane := r.working("task")
	// The other side has a file of this name, which is ignored here.
	r.sh(pane.WorktreePath, `echo kept >more; echo more >"$(git rev-parse --git-path info/exclude)"`)
	back := r.moveAway(pane)
	planted, err := r.Plant(r.ctx, back)
	r.must(err)
	r.same([]any{planted.Reused, planted.Pane.ID, r.sh(pane.WorktreePath, "cat more")}, []any{true, pane.ID, "theirs"})
	task, err := r.Capture(r.ctx, pane.ID, "")
	r.must(err)
	r.same([]any{task.Lineage, task.Epoch, len(task.Panels)}, []any{pane.ID, 2, 1})

	_, err = r.Unplant(r.ctx, back.Seed, 1)
	r.must(err)
	r.same([]any{r.state(pane.ID), r.sh(pane.WorktreePath, "cat more")}, "[moved kept]")

	// A Pane that has been worked in since is passed over.
	r.sh(pane.WorktreePath, "echo later >>work")
	back.Seed = "again"
	planted, err = r.Plant(r.ctx, back)
	r.must(err)
	r.same([]any{planted.Reused, planted.Passed.ID, r.sh(pane.WorktreePath, "tail -1 work")}, []any{false, pane.ID, "later"})
}

func TestAWithdrawalReachesARestoredAgent(t *testing.T) {
	r := newRig(t)
	pane := r.working("task")
	_, err := r.putAway(pane.ID)
	r.must(errors.Join(err, r.bringBack(pane.ID)))
	_, err = r.Unplant(r.ctx, "task", 1)
	r.must(err)
	r.same(len(r.RunningAgents(pane.ID)), 0)
	r.wantWhole(pane)
}

func TestAnAgentThatHadEndedIsNotLeftToBeResumed(t *testing.T) {
	r := newRig(t)
	order := freshOrder("task")
	order.Task.Panels = []api.Launch{{Tool: cursor[0].Tool, Conversation: "talk"}}
	pane, opened, err := r.Create(r.ctx, order)
	r.must(errors.Join(err, opened.End(r.ctx, api.EndStopped)))
	r.sh(pane.WorktreePath, "echo mine >work; echo secret >.env")
	// Cursor's conversation counts once it has a transcript.
	r.sh(os.Getenv("HOME"), "mkdir -p .cursor/projects/any/agent-transcripts/talk; : >.cursor/projects/any/agent-transcripts/talk/talk.jsonl")
	back := r.moveAway(pane)
	back.Task.Panels[0].Conversation = "talk"
	_, err = r.Plant(r.ctx, back)
	r.must(err)
	r.same(len(r.Roster.Panels(pane.ID)), 1)
}

func TestLeavingAgainAllowsForAPanelThatWasClosed(t *testing.T) {
	r := newRig(t)
	pane := r.working("closed")
	task, err := r.leave(pane)
	r.must(err)
	_, err = r.closePanel(r.ctx, &api.PanelRequest{OnPanel: api.OnPanel{Panel: task.Panels[0].PanelID}})
	r.must(err)
	r.must(r.Leave(r.ctx, pane.ID, toLaptop, task.Panels))
	r.same(r.state(pane.ID), leaving)
}

// A program may give a command as soon as it runs, which is just before its Pane is stored as open.
func TestAPanesFirstProgramFindsItMade(t *testing.T) {
	r := newRig(t)
	var commands errgroup.Group
	order := freshOrder("task")
	order.Prepare = func(_ int, _ *Start, pane api.PaneRecord) error {
		commands.Go(func() error { return r.CheckLeaving(r.ctx, pane.ID) })
		commands.Go(func() error {
			_, err := r.Capture(r.ctx, pane.ID, "")
			return err
		})
		return nil
	}
	_, err := r.Plant(r.ctx, order)
	r.must(errors.Join(err, commands.Wait()))
}
