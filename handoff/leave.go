package handoff

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"panemesh/agent/catalog"
	"panemesh/agent/transcript"
	"panemesh/api"
	"panemesh/handoff/note"
)

// leaving is an agent to start at the destination. Its Launch names the panel that it follows, if any.
type leaving struct {
	api.Launch
	// Note stands in for a conversation that cannot be resumed.
	Note string `json:"note,omitempty"`
	// Stopped is the run of the panel that the handoff ended, and so must resume if it is undone.
	Stopped int `json:"stopped,omitempty"`
	// StoppedAt is a time before its unsent text was read.
	StoppedAt time.Time `json:"stoppedAt,omitzero"`
}

func (j *job) launches() (launches []api.Launch) {
	for _, a := range j.Agents {
		a.Run = a.Stopped
		launches = append(launches, a.Launch)
	}
	return launches
}

// launches says how the panels of a job's Pane would be started again.
func (s *Service) launches(ctx context.Context, j *job) ([]api.Launch, error) {
	pane, err := s.Panes.Pane(j.Source.PaneID)
	if err != nil {
		return nil, err
	}
	return s.Panes.Launches(ctx, pane), ctx.Err()
}

// chooseAgents decides what the destination is to start.
func (s *Service) chooseAgents(ctx context.Context, j *job) error {
	j.Agents = []leaving{{Launch: api.Launch{Tool: j.Order.Tool, Working: true}}}
	if j.Mode == api.HandoffLive {
		if err := s.Panes.CheckLeaving(ctx, j.Source.PaneID); err != nil {
			return err
		}
		all, err := s.launches(ctx, j)
		if err != nil {
			return err
		}
		j.Agents = nil
		for _, launch := range j.movers(all) {
			a, err := s.adapt(ctx, j, launch)
			if err != nil {
				return err
			}
			j.Agents = append(j.Agents, a)
		}
	}
	if j.Agents == nil {
		return api.Errorf(api.CodeNotFound, "the Pane %s has no agent to move", j.Source.Name).WithNext("hand off its work with --carry and a note")
	}
	j.describeAgents()
	return nil
}

func (j *job) describeAgents() {
	tool := j.Agents[0].Tool
	j.Destination.Agent, j.Destination.Command, j.Destination.AgentOptions = tool.Agent, tool.Command+tool.ACP, tool.AgentOptions
	switch {
	case j.Mode != api.HandoffLive:
	case slices.ContainsFunc(j.Agents, func(a leaving) bool { return a.Note != "" }):
		j.Conversation = api.ConversationNote
	case slices.ContainsFunc(j.Agents, func(a leaving) bool { return a.Conversation != "" }):
		j.Conversation = api.ConversationResumed
	default:
		j.Conversation = api.ConversationNone
	}
}

// movers picks the panels that a live handoff moves: all running agents, else
// the last that ran, else, if the order says what to start, the Pane's program.
func (j *job) movers(all []api.Launch) (running []api.Launch) {
	var ended, program []api.Launch
	for _, launch := range all {
		switch {
		case launch.Type != "" && launch.Run != 0:
			running = append(running, launch)
		case launch.Type != "":
			ended = []api.Launch{launch}
		case launch.Tool.Command != "" && j.Order.Tool.Agent+j.Order.Tool.Command != "" && program == nil:
			program = []api.Launch{launch}
		}
	}
	if running != nil {
		return running
	}
	if ended != nil {
		return ended
	}
	return program
}

// adapt works out how the agent of a panel goes on, given what the order asks for.
func (s *Service) adapt(ctx context.Context, j *job, was api.Launch) (leaving, error) {
	a, asked := leaving{Launch: was}, j.Order.Tool
	p, err := s.Panes.Panel(ctx, api.Target{Panel: was.PanelID})
	if err != nil {
		return a, err
	}
	if first := p.FirstPrompt(); first != nil && first.Staged && was.Type != "" && j.Step != stepStarting {
		return a, api.Errorf(api.CodeRefused, "the agent of %s has not taken its first prompt yet, which a move would lose", j.Source.Name).
			WithNext("runpane agents status --panel %s", was.PanelID)
	}
	// Its reports, and whoever waits for them, are tied to this panel.
	if worker, ok := s.Panes.WorkerIn(was.PanelID); ok {
		return a, api.Errorf(api.CodeRefused, "%s runs the worker %s, which cannot be moved", j.Source.Name, worker.Name).
			WithNext("wait for its report, or end it with `runpane worker kill %s`", worker.ID)
	}
	rules, unknown := s.Panes.Agent(was.Type)
	if unknown != nil {
		rules = new(catalog.Entry)
	}
	same := asked.Command == "" && (asked.Agent == "" || asked.Agent == was.Type)
	switch {
	case !same:
		a.Tool = asked
		a.Tool.FullAccess = asked.Command == "" && (asked.FullAccess || was.Tool.FullAccess)
		a.Permissions = nil
	case len(rules.Programs) == 0:
		j.warnOfIgnoredOptions(&a)
	default:
		if was.Tool.Command != "" {
			j.warn("%s was started by a command of your own, and the destination starts it plainly", rules.Title)
		}
		a.Tool.Model = cmp.Or(asked.Model, was.Tool.Model)
		a.Tool.Effort = cmp.Or(asked.Effort, was.Tool.Effort)
		a.Tool.FullAccess = asked.FullAccess || was.Tool.FullAccess
		a.Launch = s.Panes.Plainly(a.Launch)
	}
	switch moves := transcript.Moves(rules.Transcript); {
	case moves && was.Transcript == "" && !was.Working:
		a.Conversation = ""
	case moves && same && was.Transcript != "" && was.Conversation != "" && rules.Resumes():
	default:
		account, _ := transcript.Recount(rules.Transcript, was.Transcript) // Without a transcript, the screen must do.
		a.Conversation = ""
		a.Note = note.Of(j.Source.Name, cmp.Or(was.Type, "the program"), account, p.Screen(200).Text)
	}
	a.Launch, err = s.equip(ctx, j, a.Launch)
	if !same && was.Type != "" {
		j.warn("the rules of %s do not apply to what takes its place", rules.Title)
	}
	return a, err
}

// equip adds the rules and the belongings that an agent has now.
func (s *Service) equip(ctx context.Context, j *job, agent api.Launch) (api.Launch, error) {
	pane, err := s.Panes.Pane(j.Source.PaneID)
	if err != nil {
		return agent, err
	}
	return s.Panes.Equip(ctx, pane, agent), nil
}

// warnOfIgnoredOptions is for an agent that can only be started the way it was.
func (j *job) warnOfIgnoredOptions(a *leaving) {
	asked := j.Order.Tool
	ignored := func(is bool, flag string) {
		if is {
			j.warn("%s is ignored, since %s is started at the destination as it was here", flag, cmp.Or(a.Type, "the program"))
		}
	}
	ignored(asked.Model != "" && asked.Model != a.Tool.Model, "--model")
	ignored(asked.Effort != "" && asked.Effort != a.Tool.Effort, "--effort")
	ignored(asked.FullAccess && !a.Tool.FullAccess, "--full-access")
}

// stopAgents ends the source's agents, having stored what they were doing.
func (s *Service) stopAgents(ctx context.Context, t *task, j *job) error {
	resume, err := s.Uncover(ctx, j.Source.PaneID)
	defer resume()
	if err != nil {
		return err
	}
	all, err := s.launches(ctx, j)
	if err != nil {
		return err
	}
	for i := range j.Agents {
		a := &j.Agents[i]
		now := launchOf(all, a.PanelID)
		if now.Run == 0 || a.Stopped == now.Run {
			continue
		}
		a.StoppedAt = time.Now()
		if a.Launch, err = s.equip(ctx, j, now); err != nil {
			return err
		}
		a.Stopped = now.Run
		a.Working = now.Working || now.Type == ""
		for _, warning := range a.Belongings.Warnings {
			j.warn("%s", warning)
		}
	}
	if err := s.store(t, j); err != nil {
		return err
	}
	t.job = j.clone()
	j.Step = stepSending
	return s.Panes.Leave(ctx, j.Source.PaneID, api.Move{Handoff: j.ID, Machine: j.Destination.Name}, j.launches())
}

func launchOf(all []api.Launch, panelID string) api.Launch {
	for _, launch := range all {
		if launch.PanelID == panelID {
			return launch
		}
	}
	return api.Launch{}
}

// sendConversations reads each conversation as it ended, and copies those that will be resumed.
func (s *Service) sendConversations(ctx context.Context, t *task, j *job) error {
	if j.Mode != api.HandoffLive {
		return nil
	}
	all, err := s.launches(ctx, j)
	if err != nil {
		return err
	}
	for i, before := range j.Agents {
		// A panel whose shell had started the agent may know less of it, now that both have ended.
		was := before.Launch
		if now := launchOf(all, was.PanelID); now.Type != "" && (now.Transcript != "" || before.Stopped == 0) {
			was = now
			was.Working = before.Working && before.Stopped != 0
			if before.Stopped != 0 {
				was.Rules = before.Rules
			}
		}
		a, err := s.adapt(ctx, j, was)
		if err == nil && a.Conversation != "" {
			err = s.sendConversation(ctx, t, j.Order.To, a.Launch, j.inboxOf(i))
		}
		if err != nil {
			return err
		}
		a.Stopped = before.Stopped
		a.StoppedAt = before.StoppedAt
		a.Belongings.Unsent = s.unsent(before)
		j.Agents[i] = a
	}
	j.SentBytes = t.sent.Load()
	j.describeAgents()
	return nil
}

// unsent is what an agent had not been given when it ended. It may have taken a prompt from its queue as it was being stopped.
func (s *Service) unsent(a leaving) api.Unsent {
	rules, err := s.Panes.Agent(a.Type)
	if err != nil || a.Stopped == 0 {
		return api.Unsent{}
	}
	return api.Unsent{Draft: a.Belongings.Draft, Queued: transcript.Unread(rules.Transcript, a.Transcript, a.StoppedAt, a.Belongings.Queued)}
}

// resumeAgents brings back the agents that a handoff stopped, with their unsent text, and has those go on that were working.
func (s *Service) resumeAgents(ctx context.Context, j *job) error {
	resumed, warnings, err := s.Panes.Stay(ctx, j.Source.PaneID, j.ID, j.launches())
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		j.warn("%s", warning)
	}
	for _, a := range resumed {
		p, err := s.Panes.Panel(ctx, api.Target{Panel: a.PanelID})
		if err != nil || a.Type == "" {
			continue
		}
		owed := a.Belongings.Unsent
		if a.Working {
			if _, err := p.WaitReady(ctx, readyLimit); err != nil {
				return err
			}
			nudge := fmt.Sprintf("You were stopped for a handoff to %s, which did not take place. Do not repeat it; continue here where you left off.", j.Destination.Name)
			owed.Queued = append([]string{nudge}, owed.Queued...)
		}
		if err := p.Owe(j.key()+a.PanelID, owed); err != nil {
			return err
		}
	}
	return ctx.Err()
}
