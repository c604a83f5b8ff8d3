// Package ops makes changes safe to retry. It remembers each operation id with
// its outcome, so that a second request repeats the answer and not the effect.
package ops

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"panemesh/api"
	"panemesh/internal/datadir"
	"panemesh/internal/durable"
	"panemesh/internal/slots"
)

// Kept is how long an outcome is remembered.
const Kept = 7 * 24 * time.Hour

// Store holds one file for each operation id, and their Aims.
type Store struct {
	files   durable.Folder[operation]
	stage   durable.Stage
	running slots.Slots
}

// operation is what a file holds. Without a Result it is an intent.
type operation struct {
	Command string `json:"command"`
	// Request is a hash, since requests hold prompts and keystrokes.
	Request string          `json:"request"`
	Result  json.RawMessage `json:"result,omitempty"`
}

// Open returns the store of a data directory.
func Open(dir datadir.Dir) *Store {
	return &Store{files: durable.Folder[operation](dir.Join("ops")), stage: durable.Stage(dir)}
}

func (s *Store) put(key string, op *operation) error { return s.stage.Save(s.files.Path(key), op) }

// putIntent syncs only an intent that guards against a second effect. The repeat of a
// Resumable command runs its handler with an intent and without, so a power cut may take that.
func (s *Store) putIntent(cmd *api.Command, key string, intent *operation) error {
	if cmd.Effect != api.Resumable {
		return s.put(key, intent)
	}
	data, err := json.Marshal(intent)
	if err != nil {
		return err
	}
	return durable.SealUnsynced(s.files.Path(key), data)
}

// Do calls run, which fills in res, unless the request's operation id already
// has an outcome: then res is filled in from that. A failure is not remembered,
// unless the command may have taken effect and must not do so twice.
func (s *Store) Do(ctx context.Context, cmd *api.Command, req api.Request, res api.Result, run func() error) error {
	id := req.Head().OpID
	if id == "" || !cmd.Mutates() || api.DryRun(req) {
		return run()
	}
	hash, err := fingerprint(req)
	if err != nil {
		return err
	}
	key := digest([]byte(id))
	release, err := s.running.Take(ctx, key)
	if err != nil {
		running := api.Errorf(api.CodeOutcomeUnknown, "operation %s is still running", id)
		running.Repeatable = true
		return running.WithNext("repeat the command with --op-id %s to get its outcome", id)
	}
	defer release()
	if err := ctx.Err(); err != nil {
		return err
	}

	intent := &operation{Command: cmd.Name, Request: hash}
	earlier, err := s.files.Get(key)
	if errors.Is(err, durable.ErrDamaged) && cmd.Effect == api.Resumable {
		// A power cut has torn the intent.
		err = nil
	}
	switch {
	case errors.Is(err, durable.ErrDamaged):
		return unknown(id, "its record is damaged")
	case err != nil:
		return err
	case earlier == nil:
		if err := s.putIntent(cmd, key, intent); err != nil {
			return fmt.Errorf("%s was not started: %w", cmd.Name, err)
		}
	case earlier.Command != cmd.Name || earlier.Request != hash:
		return api.Errorf(api.CodeConflict, "operation id %s was used for a different request (%s)", id, earlier.Command).
			WithNext("repeat that request exactly, or choose another --op-id")
	case earlier.Result != nil:
		return json.Unmarshal(earlier.Result, res)
	case cmd.Effect != api.Resumable:
		return unknown(id, "it was cut short before one was stored")
	}

	err = run()
	undone, _ := res.(interface{ LeftNoEffect() bool })
	_, secret := res.(interface{ HoldsSecret() })
	switch {
	case err == nil && secret:
		// Only the intent stays, which guards against a second effect.
	case err == nil && undone != nil && undone.LeftNoEffect():
		_ = s.files.Delete(key)
	case err == nil:
		// The effect has happened, so the caller must hear of it even if it cannot
		// be stored. A retry then finds the intent, as after a crash.
		intent.Result, _ = json.Marshal(res)
		_ = s.put(key, intent)
	case cmd.Effect == api.Resumable:
		_ = s.files.Delete(key)
	case api.Is(err, api.CodeOutcomeUnknown):
		// The intent stays, and guards against a second effect.
	case ctx.Err() != nil && !cmd.Interruptible:
		// Only a handler that expects to be cut can say how far it had come.
		return unknown(id, "it was cut short: "+err.Error())
	default:
		_ = s.files.Delete(key)
	}
	return err
}

// Complete replaces the outcome of an operation with one that a wait has added to. If that fails, a repeat waits again.
func (s *Store) Complete(ctx context.Context, req api.Request, res api.Result) {
	key := digest([]byte(req.Head().OpID))
	release, err := s.running.Take(ctx, key)
	if err != nil {
		return
	}
	defer release()
	if op, _ := s.files.Get(key); op != nil {
		op.Result, _ = json.Marshal(res)
		_ = s.put(key, op)
	}
}

func unknown(id, why string) error {
	return api.Errorf(api.CodeOutcomeUnknown, "the outcome of operation %s is unknown: %s", id, why).
		WithNext("check whether it took effect; to do it again, use another --op-id")
}

// fingerprint hashes what was asked, leaving out where it was asked from: a
// retry may come from another directory or machine.
func fingerprint(req api.Request) (string, error) {
	whole, err := json.Marshal(req)
	if err != nil {
		return "", err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(whole, &fields); err != nil {
		return "", err
	}
	delete(fields, "machine")
	delete(fields, "caller")
	asked, err := json.Marshal(fields)
	return digest(asked), err
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// Expire forgets the operations that ended more than Kept before now.
func (s *Store) Expire(now time.Time) { s.files.Expire(now.Add(-Kept)) }
