package handoff

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"panemesh/agent/setup"
	"panemesh/agent/tracker"
	"panemesh/api"
	"panemesh/bus"
	"panemesh/pane"
)

// The bounds of what a pass takes to be of its handoff.
const (
	maxAttempts = 100
	maxAgents   = 64
)

// startAt has a task's owner hand it off. One that has no rights here gets a way back, for this handoff alone.
func (s *Service) startAt(ctx context.Context, start *api.HandoffStartRequest, accept string, streams api.IO) (*api.HandoffResult, error) {
	host := start.Machine
	if host == "" || start.Template || start.To != s.Bus.MachineID() || s.Hosts.Trusts(host) {
		return api.HandoffStart.Open(ctx, s.Caller, start, streams)
	}
	p, err := s.passFor(ctx, start, accept)
	if err != nil {
		return nil, err
	}
	start.Repo = p.selector()
	// The way back closes when the call returns, so the handoff cannot be left waiting.
	start.WhenOnline = false

	// A handoff goes on when its caller leaves, so the way back must too.
	ctx, cancel := context.WithCancel(s.life)
	var holding sync.WaitGroup
	defer holding.Wait()
	defer cancel()
	opened, broken := make(chan struct{}), make(chan error, 1)
	holding.Go(func() { broken <- s.Hosts.WayBack(ctx, host, p.admit, func() { close(opened) }) })
	select {
	case <-opened:
	case err := <-broken:
		return nil, cmp.Or[error](err, api.Errorf(api.CodeFailed, "%s did not open the way back", s.nameOf(host)))
	}
	if tell := streams.Item; tell != nil {
		streams.Item = func(item json.RawMessage) error {
			_ = tell(item) // The caller may have left.
			return nil
		}
	}
	res, err := api.HandoffStart.Open(ctx, s.Caller, start, streams)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.unseen != nil:
		// What the user is asked to confirm must not be the host's retelling of it.
		return nil, p.unseen
	case err == nil && res.Handoff == nil:
		return nil, api.Errorf(api.CodeFailed, "%s did not say what came of the handoff", s.nameOf(host))
	}
	return res, err
}

// pass admits what a host needs to hand one task to this machine.
type pass struct {
	*Service
	order  api.HandoffOrder
	dryRun bool
	accept string
	// keys are those that the handoff's attempts can have.
	keys []string
	repo api.RepoRecord
	// home is the Pane here that the task once left, and left is what that holds now. Both are empty if there is none.
	home api.PaneRecord
	left api.Task
	// session is the one that the task was in when it was asked for.
	session string

	mu sync.Mutex
	// key and lineage are the first that the host has used, and the only ones from then on.
	key, lineage string
	// unseen is the refusal of changes that the user has not confirmed.
	unseen error
}

func (s *Service) passFor(ctx context.Context, start *api.HandoffStartRequest, accept string) (*pass, error) {
	p := &pass{Service: s, order: start.HandoffOrder, dryRun: start.DryRun, accept: accept, home: s.homeOf(start.PaneID)}
	p.session = cmp.Or(s.sessionOf(start.PaneID), s.sessionOf(p.home.ID))
	var j job
	j.ID = idOf(start.Machine, start.OpID)
	for j.Attempt = range maxAttempts {
		p.keys = append(p.keys, j.key())
	}
	theirs, _ := bus.Get[api.PaneRecord](s.Bus, start.Machine, start.PaneID)
	clone, _ := bus.Get[api.RepoRecord](s.Bus, start.Machine, strconv.Itoa(theirs.Value.RepoID))
	wanted := api.CloneOf{Repo: start.Repo, Identity: clone.Value.Identity}
	if p.home.ID != "" {
		wanted.Repo = cmp.Or(wanted.Repo, api.RepoSelector(strconv.Itoa(p.home.RepoID)))
		p.left, _ = s.Panes.Capture(ctx, p.home.ID, p.home.WorktreePath) // Without it, the task is taken for a stranger.
		for i, launch := range p.left.Panels {
			p.left.Panels[i] = s.Panes.Equip(ctx, p.home, launch)
		}
	}
	repo, found, err := s.Commits.Find(ctx, wanted)
	if err == nil && !found {
		err = api.Errorf(api.CodeNotFound, "%s has no clone of the repository, and %s has no right to make one", s.Machine(), s.nameOf(start.Machine)).
			WithNext("clone it, and register it with `runpane repos add`")
	}
	p.repo = repo
	return p, err
}

// homeOf returns the Pane of this machine from which a task went to a Pane elsewhere.
func (s *Service) homeOf(paneID string) api.PaneRecord {
	handoffs := bus.Own[api.Handoff](s.Bus)
	for _, own := range bus.Own[api.PaneRecord](s.Bus) {
		sent := slices.ContainsFunc(handoffs, func(h api.Handoff) bool {
			return h.Source.PaneID == own.ID && h.Pane != nil && h.Pane.ID == paneID
		})
		if sent || own.Moved != nil && own.Moved.PaneID == paneID {
			return own
		}
	}
	return api.PaneRecord{}
}

func (p *pass) selector() api.RepoSelector { return api.RepoSelector(strconv.Itoa(p.repo.ID)) }

// admit implements api.Pass.
func (p *pass) admit(ctx context.Context, c *api.Command, request api.Request) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dryRun && c.Mutates() {
		return api.ErrNotCovered
	}
	covered := false
	switch req := request.(type) {
	case *api.HandoffCheckRequest:
		if req.Repo == p.selector() {
			_, err := p.narrowPanels(req.Task.Panels)
			return err
		}
	case *api.CommitsOfferRequest:
		covered = req.Repo == p.selector()
	case *api.CommitsTakeRequest:
		covered = req.Repo == p.selector() && req.Ref == "" && (req.Lineage == "" || pin(&p.lineage, req.Lineage))
	case *api.WriteRequest:
		covered = p.isConversationLocked(req.Path)
	case *api.HandoffWithdrawRequest:
		covered = p.isKeyLocked(req.Key)
	case *api.HandoffArriveRequest:
		if req.Repo == p.selector() && p.isKeyLocked(req.Key) {
			return p.admitArrivalLocked(ctx, req)
		}
	}
	if !covered {
		return api.ErrNotCovered
	}
	return nil
}

// pin keeps the first value that it is given, and reports whether value is that.
func pin(kept *string, value string) bool {
	*kept = cmp.Or(*kept, value)
	return *kept == value
}

func (p *pass) isKeyLocked(key string) bool { return slices.Contains(p.keys, key) && pin(&p.key, key) }

func (p *pass) isConversationLocked(file string) bool {
	if cut := strings.LastIndexByte(file, '+'); cut > strings.LastIndexByte(file, '/') {
		i, err := strconv.Atoi(file[cut+1:])
		isCompanion := err == nil && i >= 0 && i < setup.MaxCompanions && file == api.CompanionName(file[:cut], i)
		if !isCompanion && file[cut:] != aheadSuffix && file[cut:] != restSuffix {
			return false
		}
		file = file[:cut]
	}
	for _, key := range p.keys {
		for i := range maxAgents {
			if file == path.Join(string(p.inbox()), pane.PanelSeed(key, i)) {
				return p.isKeyLocked(key)
			}
		}
	}
	return false
}

// admitArrivalLocked leaves a host no say in anything here but the task's own Pane.
func (p *pass) admitArrivalLocked(ctx context.Context, req *api.HandoffArriveRequest) error {
	task := &req.Task
	req.Foreign = true
	req.Task.Untrusted = req.Task.Untrusted || p.home.Untrusted
	req.Mode = p.order.Mode
	req.SessionID = ""
	if p.order.Mode == api.HandoffLive {
		req.SessionID = p.session
	}
	task.Base = p.left.Base
	task.Author = p.left.Author
	task.Upstream = ""
	if task.Branch == p.left.Branch {
		task.Upstream = p.left.Upstream
	} else if _, missing := p.Panes.Git(ctx).CommitOf(ctx, p.repo.Path, "refs/heads/"+task.Branch); missing == nil && task.Snapshot != "" {
		// It would move a branch that the task was never on.
		task.Branch = ""
	}
	// The trail says which Panes may be overwritten, and at which commits a branch may be reset.
	trail := slices.DeleteFunc(task.Trail, func(d api.Departure) bool {
		// After a takeover, what the Pane did later may have been brought over to the task.
		broughtOver := p.home.Moved != nil && d.Head == p.left.Head && p.Panes.LeftWith(p.home.ID) == p.left.Snapshot
		return p.home.ID == "" || d.PaneID != p.home.ID || d.Snapshot != p.left.Snapshot && !broughtOver
	})
	if len(trail) > 0 {
		trail = []api.Departure{{PaneID: p.home.ID, Snapshot: p.left.Snapshot, Head: p.left.Head}}
	} else if p.home.ID != "" {
		// The Pane has changed since. It is named so that the result can say where that version is.
		trail = []api.Departure{{PaneID: p.home.ID}}
	}
	task.Trail = append(trail, api.Departure{PaneID: p.order.PaneID, Snapshot: task.Snapshot, Head: task.Head})
	rules, err := p.narrowPanels(task.Panels)
	if err != nil {
		return err
	}
	changes, err := p.review(ctx, req)
	if err == nil {
		changes, err = changes.With(rules)
	}
	if err == nil && changes.Code != "" && changes.Code != p.accept {
		p.unseen = p.askToConfirm(changes)
		err = api.Errorf(api.CodeForbidden, "its changes to scripts or agents' settings were not confirmed")
	}
	if err != nil {
		// By this code the source knows that nothing has started.
		return api.Errorf(api.CodeForbidden, "%s does not take the task: %v", p.Machine(), err)
	}
	return nil
}

// narrowPanels lets a task start only the catalog's agents, and commands that were asked for or that it left with.
// An agent gets the permission mode that it had here, or else its own default. It returns those of their rules that must be confirmed.
func (p *pass) narrowPanels(launches []api.Launch) (unseen string, err error) {
	if len(launches) > maxAgents {
		return "", api.Errorf(api.CodeForbidden, "a task from a host can have %d agents at most", maxAgents)
	}
	asked := p.order.Tool
	for i := range launches {
		launch := &launches[i]
		runsTheSame := func(t api.Tool) bool {
			return t.Agent == launch.Tool.Agent && t.Command == launch.Tool.Command && t.ACP == launch.Tool.ACP
		}
		// Of several that were here, the task may not choose the one with the widest mode.
		before := slices.DeleteFunc(slices.Clone(p.left.Panels), func(l api.Launch) bool { return !runsTheSame(l.Tool) })
		differs := func(l api.Launch) bool {
			return l.Tool.FullAccess != before[0].Tool.FullAccess || l.Tool.Args != before[0].Tool.Args || !slices.Equal(l.Permissions, before[0].Permissions)
		}
		if launch.Tool.Command+launch.Tool.ACP != "" && !runsTheSame(asked) && len(before) == 0 {
			return "", api.Errorf(api.CodeForbidden, "the task would run a command of the host's choice on %s", p.Machine()).
				WithNext("name what to start with --agent or --tool-command")
		}
		launch.Permissions = []string{}
		launch.Tool.FullAccess = false
		launch.Tool.Args = ""
		switch {
		case asked.FullAccess && launch.Tool.Command+launch.Tool.ACP == "":
			launch.Tool.FullAccess = true
		case len(before) > 0 && !slices.ContainsFunc(before, differs):
			launch.Tool.FullAccess = before[0].Tool.FullAccess
			launch.Tool.Args = before[0].Tool.Args
			launch.Permissions = before[0].Permissions
		}
		unseen += p.narrowSetup(launch)
	}
	return unseen, nil
}

// narrowSetup lets an agent bring limits, but nothing that widens what it may do or that reaches beyond its own conversation.
func (p *pass) narrowSetup(launch *api.Launch) (unseen string) {
	brought := launch.Belongings
	launch.Belongings = api.Belongings{Companions: brought.Companions}
	launch.Belongings.Draft = brought.Draft
	launch.Belongings.Queued = slices.DeleteFunc(brought.Queued, tracker.IsCommand)
	theirs := launch.Rules
	launch.Rules = nil
	if theirs == nil {
		return ""
	}
	agent, err := p.Panes.Agent(launch.Tool.Agent)
	if err != nil {
		return ""
	}
	var left *api.Rules
	if i := slices.IndexFunc(p.left.Panels, func(l api.Launch) bool { return l.Type == agent.Name }); i >= 0 {
		left = p.left.Panels[i].Rules
	}
	launch.Rules, unseen = setup.Narrow(agent, p.Bus.MachineID(), left, theirs)
	return unseen
}
