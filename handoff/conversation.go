package handoff

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"panemesh/agent/transcript"
	"panemesh/api"
	"panemesh/internal/datadir"
	"panemesh/internal/durable"
)

// install puts a conversation from the inbox where its agent will find it, and returns
// its id. If this machine's copy has gone its own way, that stays, and the new one gets another id.
// So does a copy, whose original goes on.
func (s *Service) install(ctx context.Context, agent api.Launch, name, dir string, isCopy bool) (string, error) {
	rules, err := s.Panes.Agent(agent.Tool.Agent)
	if err != nil {
		return "", err
	}
	in, err := s.openReceived(name)
	if err != nil {
		return "", fmt.Errorf("the conversation is no longer there: %w", err)
	}
	defer in.Close()
	if transcript.Exported(rules.Transcript) {
		_, path, err := s.Panes.Program(ctx, agent.Tool.Agent)
		if err != nil {
			return "", err
		}
		return transcript.Program{Path: path, Env: s.Panes.Git(ctx).Env}.Import(ctx, in, agent.Conversation, name, dir)
	}
	dirs, id, file := transcript.DirsFor(s.Panes.Git(ctx).Env), agent.Conversation, filepath.Base(agent.Transcript)
	target, err := transcript.Home(dirs, rules.Transcript, id, file, dir)
	if err != nil {
		return "", err
	}
	newest, _ := transcript.Find(dirs, rules.Transcript, id, dir, time.Time{}) // Usually there is none.
	if isCopy || !continues(in, newest) || !continues(in, target) {
		id = transcript.IDFrom(name)
		taken := target
		if target, err = transcript.Home(dirs, rules.Transcript, id, strings.ReplaceAll(file, agent.Conversation, id), dir); err != nil {
			return "", err
		}
		if target == taken && !continues(in, target) {
			return "", api.Errorf(api.CodeInvalid, "%s is the file of another conversation than %s", file, agent.Conversation)
		}
	}
	if err := transcript.MakeHome(rules.Transcript, target, id, dir); err != nil {
		return "", err
	}
	// The id is the folder's name. Any but a UUID could be that of another folder of the agent's, such as its memory.
	if rules.Setup.Companions && transcript.IsUUID(id) {
		if err := s.installCompanions(agent, name, api.CompanionFolder(target), id); err != nil {
			return "", err
		}
	}
	return id, durable.Replace(target, 0o600, func(out *os.File) error { return copyAs(out, in, agent.Conversation, id) })
}

// installCompanions puts the files that go with a conversation in its folder. One that was not sent is left out.
func (s *Service) installCompanions(agent api.Launch, name, folder, id string) error {
	var files durable.Batch
	defer files.Discard()
	for i, companion := range agent.Belongings.Companions {
		in, err := os.Open(s.inbox().Path(api.CompanionName(name, i)))
		if err != nil {
			continue
		}
		target := filepath.Join(folder, companion)
		if !filepath.IsLocal(companion) {
			err = api.Errorf(api.CodeInvalid, "%q is no file of a conversation", companion)
		} else {
			err = files.Replace(target, 0o600, func(out *os.File) error {
				if filepath.Ext(target) == filepath.Ext(agent.Transcript) {
					return copyAs(out, in, agent.Conversation, id)
				}
				_, err := io.Copy(out, in)
				return err
			})
		}
		if err := errors.Join(err, in.Close()); err != nil {
			return err
		}
	}
	return files.Commit()
}

// continues reports whether a conversation begins with all that a file holds, if there is such a file.
func continues(conversation io.ReaderAt, path string) bool {
	f, err := datadir.Open(path)
	if err != nil {
		return errors.Is(err, os.ErrNotExist)
	}
	defer f.Close()
	old, beginning := sha256.New(), sha256.New()
	size, err := io.Copy(old, f)
	if err == nil {
		_, err = io.Copy(beginning, io.NewSectionReader(conversation, 0, size))
	}
	return err == nil && bytes.Equal(old.Sum(nil), beginning.Sum(nil))
}

// copyAs copies a conversation under an id that may be new.
func copyAs(out io.Writer, in io.Reader, oldID, id string) error {
	lines, w := bufio.NewReader(in), bufio.NewWriter(out)
	for {
		line, err := lines.ReadBytes('\n')
		// An agent that was killed may have left half a line, to which the next must not be joined.
		if len(line) > 0 && err != nil {
			line = append(line, '\n')
		}
		_, _ = w.Write(bytes.ReplaceAll(line, []byte(oldID), []byte(id))) // Flush reports it.
		if errors.Is(err, io.EOF) {
			return w.Flush()
		} else if err != nil {
			return err
		}
	}
}
