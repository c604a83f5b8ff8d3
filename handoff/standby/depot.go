package standby

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/handoff/standby/lease"
	"panemesh/internal/datadir"
	"panemesh/internal/durable"
	"panemesh/internal/slots"
	"panemesh/internal/uptime"
	"panemesh/internal/wake"
	"panemesh/pane/roster"
	"panemesh/pane/worktree"
)

// depot is the end that is a standby. It has a folder for each copy, with its description, its git objects and its conversations.
type depot struct {
	*Config
	record  *ownRecord
	changed wake.Signal
	// busy lets one caller at a time work in the folder of a copy. It is taken before mu.
	busy slots.Slots

	// mu is also held while the description of a copy is replaced, so a takeover names the one that it will plant.
	mu sync.Mutex
	// leases is by source, and takeovers by key.
	leases    map[string]*lease.Grantor
	takeovers map[string]*takeover
	// closing counts the callers who want no lease granted.
	closing int
}

func openDepot(c *Config, record *ownRecord) *depot {
	d := &depot{Config: c, record: record, leases: map[string]*lease.Grantor{}, takeovers: map[string]*takeover{}}
	for source, granted := range d.leaseFiles().All(c.Log) {
		granted.Wait(uptime.Now())
		d.leases[source] = granted
	}
	for key, t := range d.takeoverFiles().All(c.Log) {
		d.takeovers[key] = t
	}
	return d
}

func (d *depot) leaseFiles() durable.Folder[lease.Grantor] {
	return durable.Folder[lease.Grantor](d.Dir.Join("standby", "leases"))
}

func (d *depot) folder(paneID string) string { return d.Dir.Join("standby", "copies", paneID) }

func (d *depot) description(paneID string) string { return filepath.Join(d.folder(paneID), "copy") }

const conversationPrefix = "conversation-"

func (d *depot) conversation(paneID, name string) string {
	return filepath.Join(d.folder(paneID), conversationPrefix+name+".jsonl")
}

// paneIDs lists the Panes that have a folder.
func (d *depot) paneIDs() (ids []string) {
	folders, _ := os.ReadDir(d.Dir.Join("standby", "copies")) // There may be none.
	for _, folder := range folders {
		ids = append(ids, folder.Name())
	}
	return ids
}

// load returns a Pane's copy. The error is not-found if there is none that can be read.
func (d *depot) load(paneID string) (*api.Copy, error) {
	held := new(api.Copy)
	err := fs.ErrNotExist
	if roster.OwnerOf(paneID) != "" {
		err = durable.Load(d.description(paneID), held)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, durable.ErrDamaged) {
		return nil, api.Errorf(api.CodeNotFound, "%s has no copy of %s", d.Network.Name(), paneID)
	}
	return held, err
}

// tree is the store of a copy. It has all that this machine's own checkout does not reach, which git might prune.
func (d *depot) tree(ctx context.Context, held *api.Copy) (worktree.Checkpoints, error) {
	repo, ok := bus.Get[api.RepoRecord](d.Bus, d.self(), strconv.Itoa(held.RepoID))
	if !ok {
		return worktree.Checkpoints{}, api.Errorf(api.CodeNotFound, "%s no longer has the repository of %s", d.Network.Name(), held.Source.Name)
	}
	tree := d.Panes.Git(ctx).Outside(repo.Value.Path)
	tree.Base = "HEAD"
	tree.Store = filepath.Join(d.folder(held.PaneID), "objects")
	return worktree.Checkpoints{Checkout: tree}, nil
}

func (d *depot) describe(_ context.Context, req *api.StandbyHeldRequest) (*api.StandbyHeldResult, error) {
	held, err := d.load(req.PaneID)
	if api.Is(err, api.CodeNotFound) {
		return &api.StandbyHeldResult{Outcome: api.Done}, nil
	}
	if err != nil {
		return nil, err
	}
	for i, agent := range held.Agents {
		if d.checkSaved(held.PaneID, agent.Saved) != nil {
			held.Agents[i].Saved = api.CopiedFile{}
		}
		maps.DeleteFunc(agent.Attached, func(_ string, file api.CopiedFile) bool { return d.checkSaved(held.PaneID, file) != nil })
	}
	return &api.StandbyHeldResult{Outcome: api.Done, Held: held}, nil
}

func (d *depot) checkSaved(paneID string, saved api.CopiedFile) error {
	if info, err := os.Stat(d.conversation(paneID, saved.Name)); saved.Name != "" && (err != nil || info.Size() < saved.Size) {
		return api.Errorf(api.CodeConflict, "%s lacks a part of a conversation of %s", d.Network.Name(), paneID)
	}
	return nil
}

// received has a handler called only when all of its input has come. A source can fall
// asleep in the middle of that, and must not leave anything locked that a takeover needs.
func received[Req, Res any](dir datadir.Dir, serve func(context.Context, Req, io.Reader) (Res, error)) func(context.Context, Req, api.IO) (Res, error) {
	return func(ctx context.Context, req Req, streams api.IO) (res Res, err error) {
		if streams.In == nil {
			return serve(ctx, req, nil)
		}
		file, err := os.CreateTemp(string(dir), durable.TempPrefix)
		if err != nil {
			return res, err
		}
		defer file.Close()
		if err := os.Remove(file.Name()); err != nil {
			return res, err
		}
		size, err := io.Copy(file, streams.In)
		if err != nil {
			return res, err
		}
		return serve(ctx, req, io.NewSectionReader(file, 0, size))
	}
}

// appendTo adds to a conversation. That counts only when a copy names its new size.
func (d *depot) appendTo(ctx context.Context, req *api.StandbyAppendRequest, rest io.Reader) (*api.Ack, error) {
	release, err := d.busy.Take(ctx, req.PaneID)
	if err != nil {
		return nil, err
	}
	defer release()
	if held, err := d.load(req.PaneID); err == nil {
		if slices.ContainsFunc(held.Files(), func(f api.CopiedFile) bool { return f.Name == req.Name && f.Size > req.Offset }) {
			return nil, api.Errorf(api.CodeConflict, "the copy of %s has more of that conversation already", held.Source.Name)
		}
	}
	if req.Offset != 0 {
		if err := d.checkSaved(req.PaneID, api.CopiedFile{Name: req.Name, Size: req.Offset}); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(d.folder(req.PaneID), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(d.conversation(req.PaneID, req.Name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := file.Truncate(req.Offset); err != nil {
		return nil, err
	}
	if _, err := io.Copy(file, cmp.Or[io.Reader](rest, strings.NewReader(""))); err != nil {
		return nil, err
	}
	return &api.Ack{Outcome: api.Done}, file.Sync()
}

// keep replaces a copy, once all that the new one names is safe on the disk.
func (d *depot) keep(ctx context.Context, req *api.StandbyKeepRequest, pack io.Reader) (*api.Ack, error) {
	next := &req.Copy
	next.At = time.Now().UTC().Add(-req.Age.Duration())
	release, err := d.busy.Take(ctx, next.PaneID)
	if err != nil {
		return nil, err
	}
	defer release()
	for _, file := range next.Files() {
		if err := d.checkSaved(next.PaneID, file); err != nil {
			return nil, err
		}
	}
	tree, err := d.tree(ctx, next)
	if err != nil {
		return nil, err
	}
	before, err := d.load(next.PaneID)
	if err != nil {
		before = new(api.Copy)
	}
	isNew := next.Task.Snapshot != before.Task.Snapshot || next.RepoID != before.RepoID
	if isNew || pack != nil {
		if err := tree.Receive(ctx, pack, next.Task.Snapshot, before.Task.Snapshot); err != nil {
			return nil, err
		}
	}
	if err := d.replace(next); err != nil {
		return nil, err
	}
	if err := d.tidy(ctx, tree, next); err != nil {
		d.Log.Warn("tidying a copy", "pane", next.PaneID, "error", err)
	}
	return &api.Ack{Outcome: api.Done}, nil
}

func (d *depot) replace(next *api.Copy) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.takenLocked(next.PaneID) != nil {
		return api.Errorf(api.CodeSuperseded, "%s has taken %s over", d.Network.Name(), next.Source.Name)
	}
	return durable.Save(d.description(next.PaneID), next)
}

// A copy's store is packed anew when it has this many files, or this many bytes.
const (
	maxStoreFiles = 96
	maxStoreBytes = 512 << 20
)

// tidy removes what only earlier copies needed.
func (d *depot) tidy(ctx context.Context, tree worktree.Checkpoints, held *api.Copy) error {
	files, err := os.ReadDir(d.folder(held.PaneID))
	named := held.Files()
	for _, file := range files {
		path := filepath.Join(d.folder(held.PaneID), file.Name())
		inUse := slices.ContainsFunc(named, func(f api.CopiedFile) bool { return file.Name() == conversationPrefix+f.Name+".jsonl" })
		if strings.HasPrefix(file.Name(), conversationPrefix) && !inUse {
			err = errors.Join(err, os.Remove(path))
		}
	}
	if size := worktree.Measure(tree.Store); size != nil && (size.Files > maxStoreFiles || size.Bytes > maxStoreBytes && size.Files > 6) {
		err = errors.Join(err, tree.Repack(ctx, []string{held.Task.Snapshot}))
	}
	return err
}

// renew answers a source. It also hears which copies and takeovers the source is done with.
func (d *depot) renew(_ context.Context, req *api.StandbyRenewRequest) (*api.StandbyRenewResult, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer d.changed.Fire()
	before := cmp.Or(d.leases[req.Source], new(lease.Grantor))
	granted := *before
	renewal := lease.Renewal{Seq: req.Seq, Covers: req.Covers, Patience: req.Patience.Duration(), Armed: req.Armed}
	answer := granted.Renew(renewal, uptime.Now(), d.closing > 0, func(paneID string) bool {
		if roster.OwnerOf(paneID) != req.Source || d.takenLocked(paneID) != nil {
			return false
		}
		_, err := os.Stat(d.description(paneID))
		return err == nil
	})
	if !slices.Equal(granted.Covered, before.Covered) || granted.Patience != before.Patience {
		if err := d.leaseFiles().Put(req.Source, &granted); err != nil {
			// The source is there, although its wish cannot be stored.
			before.Wait(uptime.Now())
			return nil, err
		}
	}
	d.leases[req.Source] = &granted
	if answer.Seq == req.Seq {
		if err := d.forgetLocked(req); err != nil {
			return nil, err
		}
	}
	res := &api.StandbyRenewResult{Outcome: api.Done, Seq: answer.Seq, Covered: answer.Covered, Closing: answer.Closing, Records: d.Bus.OwnSeq()}
	for _, t := range d.takeoversLocked() {
		if roster.OwnerOf(t.PaneID) == req.Source {
			res.Takeovers = append(res.Takeovers, t.TakeoverRecord)
		}
	}
	return res, nil
}

func (d *depot) forgetLocked(req *api.StandbyRenewRequest) error {
	var spent []string
	for _, key := range req.Settled {
		t := d.takeovers[key]
		if t == nil || !t.Over() || roster.OwnerOf(t.PaneID) != req.Source {
			continue
		}
		// The copy goes first: without its takeover it could be started a second time.
		if t.Failure == "" {
			spent = append(spent, t.PaneID)
			if err := os.RemoveAll(d.description(t.PaneID)); err != nil {
				return err
			}
		}
		if err := d.takeoverFiles().Delete(key); err != nil {
			return err
		}
		delete(d.takeovers, key)
		d.unpublish(t.TakeoverRecord)
	}
	for _, paneID := range d.paneIDs() {
		t := d.takenLocked(paneID)
		isWanted := slices.Contains(req.Keep, paneID) && !slices.Contains(spent, paneID) || t != nil && !t.Over()
		if roster.OwnerOf(paneID) == req.Source && !isWanted {
			if err := os.RemoveAll(d.folder(paneID)); err != nil {
				d.Log.Warn("removing a copy", "pane", paneID, "error", err)
			}
		}
	}
	return nil
}

// close has the sources renew now, and grants them nothing until resume is called. A source that
// sleeps stays covered, and is taken over when this machine is back.
func (d *depot) close(ctx context.Context) (resume func()) {
	allEnded := func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, granted := range d.leases {
			if !granted.Ended(uptime.Now()) {
				return false
			}
		}
		return true
	}
	count := func(change int) int {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.closing += change
		return d.closing
	}
	count(+1)
	if !allEnded() {
		d.record.change(api.Event{}, func(r *api.StandbyRecord) { r.Closing = true })
		_ = wake.Until(ctx, d.changed.Next, allEnded) // What is left runs its course.
	}
	return func() {
		if count(-1) == 0 {
			d.record.change(api.Event{}, func(r *api.StandbyRecord) { r.Closing = false })
		}
	}
}

// lookEveryLocked is Forever while nothing is covered.
func (d *depot) lookEveryLocked() time.Duration {
	every := wake.Forever
	for _, granted := range d.leases {
		if len(granted.Covered) > 0 {
			every = min(every, granted.LookEvery())
		}
	}
	return every
}
