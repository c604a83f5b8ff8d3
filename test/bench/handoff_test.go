package bench

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/test/harness"
	"panemesh/test/standin"
)

// edits are the times at which the Tireless agents of a worktree have worked, each in order.
func edits(b *testing.B, worktree string) map[string][]time.Time {
	byAgent := map[string][]time.Time{}
	files, _ := filepath.Glob(filepath.Join(worktree, standin.EditsPrefix+"*"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			b.Fatal(err)
		}
		for line := range strings.FieldsSeq(string(text)) {
			at, _ := strconv.ParseInt(line, 10, 64)
			byAgent[filepath.Base(file)] = append(byAgent[filepath.Base(file)], time.UnixMilli(at))
		}
	}
	return byAgent
}

// firstEditAfter waits for an agent that begins to work after a time, and returns when it did.
func firstEditAfter(b *testing.B, worktree string, after time.Time) (first time.Time) {
	harness.Eventually(b, "a new agent works", func() bool {
		for _, times := range edits(b, worktree) {
			if times[0].After(after) {
				first = times[0]
			}
		}
		return !first.IsZero()
	})
	return first
}

// BenchmarkHandoffOfTen moves ten working agents to their standby, each with a conversation of 5 MB and a worktree of
// 2,000 files. An agent is stopped from its last edit on one machine to its first on the other. Its own start
// is from the command that starts it in a Pane of that machine to its first edit.
func BenchmarkHandoffOfTen(b *testing.B) {
	mesh := harness.Prepare(b, "laptop", "devbox")
	for _, m := range mesh.Machines {
		m.Env = append(m.Env, "SHELL=/bin/sh")
		m.Write(".profile", "export PATH=$HOME/agents:/usr/bin:/bin\n")
		m.Write("agents/.keep", "")
		standin.Install(b, m.Path("agents"), standin.Cursor, standin.Tireless)
	}
	mesh.Join()
	laptop, devbox := mesh.Machines[0], mesh.Machines[1]
	repo := laptop.Repo("app")
	for i := range 2000 {
		laptop.Write(fmt.Sprintf("app/src/%d/file-%d.go", i%100, i), text(logLine, 2000)+fmt.Sprintln(i))
	}
	laptop.Git(repo, "add", ".")
	laptop.Git(repo, "commit", "--quiet", "--message=Files")
	laptop.OK("standby", "devbox")
	for i := range 10 {
		started := harness.JSON[api.StartResult](laptop.In(repo), "cursor", "work", "--name", fmt.Sprint("task-", i))
		firstEditAfter(b, started.WorktreePath, time.Time{})
	}
	conversations, _ := filepath.Glob(laptop.Path(".cursor/projects/*/agent-transcripts/*/*.jsonl"))
	if len(conversations) != 10 {
		b.Fatalf("there are %d conversations", len(conversations))
	}
	for _, path := range conversations {
		var said strings.Builder
		for said.Len() < 5<<20 {
			noise := make([]byte, 1000)
			rand.Read(noise)
			fmt.Fprintf(&said, `{"role":"assistant","message":{"content":[{"type":"text","text":"%x"}]}}`+"\n", noise)
		}
		laptop.Write(path, laptop.Read(path)+said.String())
	}
	grown := time.Now()
	harness.Eventually(b, "all are covered, with their conversations", func() bool {
		time.Sleep(time.Second) // Each look checks ten Panes on the standby.
		return !slices.ContainsFunc(harness.JSON[api.StandbyResult](laptop, "standby").Panes, func(p api.StandbyPane) bool {
			return p.Cover != api.CoverOn || p.CopiedAt.Before(grown)
		})
	})

	began := time.Now()
	moved := harness.JSON[api.HandoffResult](laptop, "handoff", "devbox", "--live", "--all").Items
	took := time.Since(began)
	var stopped []time.Duration
	for _, h := range moved {
		if h.Conversation != api.ConversationResumed {
			b.Fatalf("got %+v", h)
		}
		for _, times := range edits(b, h.Source.Path) {
			last := times[len(times)-1]
			stopped = append(stopped, firstEditAfter(b, h.Pane.WorktreePath, last).Sub(last))
		}
	}
	if len(stopped) != 10 {
		b.Fatalf("%d agents have moved", len(stopped))
	}
	var starts []time.Duration
	for _, h := range moved[:3] {
		began := time.Now()
		devbox.OK("panels", "create", "--pane", h.Pane.ID, "--agent", "cursor", "--initial-input", "work", "--yes")
		starts = append(starts, firstEditAfter(b, h.Pane.WorktreePath, began).Sub(began))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ms(median(starts)), "own-start-ms")
	b.ReportMetric(ms(median(stopped)-median(starts)), "median-longer-ms")
	b.ReportMetric(ms(slices.Max(stopped)-median(starts)), "worst-longer-ms")
	b.ReportMetric(took.Seconds(), "all-s")
}
