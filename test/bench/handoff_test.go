package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/test/agentclis"
	"panemesh/test/harness"
	"panemesh/test/mockmodel"
	"panemesh/test/netns"
)

// timedModel is a mock model that notes when the first request about each task came, and when the last one ended.
type timedModel struct {
	*httptest.Server
	mu           sync.Mutex
	began, ended map[string]time.Time
}

var taskMark = regexp.MustCompile(`marmalade-\d+`)

func startTimedModel(b *testing.B) *timedModel {
	mock, err := mockmodel.Start()
	if err != nil {
		b.Fatal(err)
	}
	address, _ := url.Parse(mock.URL())
	proxy := httputil.NewSingleHostReverseProxy(address)
	m := &timedModel{began: map[string]time.Time{}, ended: map[string]time.Time{}}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		task := string(taskMark.Find(body))
		m.mu.Lock()
		if m.began[task].IsZero() {
			m.began[task] = time.Now()
		}
		m.mu.Unlock()
		defer func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.ended[task] = time.Now()
		}()
		proxy.ServeHTTP(w, r)
	}))
	b.Cleanup(m.Close)
	b.Cleanup(mock.Close)
	return m
}

// await returns the times of a task, once there has been a request about it.
func (m *timedModel) await(b *testing.B, task int) (began, ended time.Time) {
	mark := fmt.Sprint("marmalade-", task)
	harness.Eventually(b, "a request about "+mark, func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		began = m.began[mark]
		ended = m.ended[mark]
		return !began.IsZero()
	})
	return began, ended
}

// BenchmarkHandoffOfTen moves ten of Claude Code to their standby in the middle of a turn, each with a worktree of 2,000 files.
// An agent is stopped from when it hangs up on one machine's model until it calls the other's. Its own start
// is from the command that starts it with a prompt in a Pane of that machine until it calls the model.
func BenchmarkHandoffOfTen(b *testing.B) {
	const agents = 10
	bin := agentclis.Require(b)
	harness.Program(b, "runpane")
	if !netns.EnterBenchmark(b) {
		return
	}
	models := []*timedModel{startTimedModel(b), startTimedModel(b)}
	mesh := harness.Prepare(b, "laptop", "devbox")
	for i, m := range mesh.Machines {
		env, err := agentclis.SeedHome(m.Home, models[i].URL, agentclis.Options{Trusted: []string{m.Path("app")}})
		if err != nil {
			b.Fatal(err)
		}
		m.Env = append(append(m.Env, env...), "SHELL=/bin/sh")
		m.Write(".profile", "export PATH='"+agentclis.Path(bin)+"'\n")
	}
	mesh.Join()
	laptop, devbox := mesh.Machines[0], mesh.Machines[1]
	repo := laptop.Repo("app")
	for i := range 2000 {
		laptop.Write("app/"+sourceFile(i), text(logLine, 2000)+fmt.Sprintln(i))
	}
	laptop.Git(repo, "add", ".")
	laptop.Git(repo, "commit", "--quiet", "--message=Files")
	laptop.OK("standby", "devbox")
	for i := range agents {
		laptop.In(repo).OK("claude", fmt.Sprint("[hold:never] marmalade-", i), "--name", fmt.Sprint("task-", i))
		models[0].await(b, i)
	}
	harness.Eventually(b, "all are covered", func() bool {
		time.Sleep(time.Second) // Each look checks ten Panes on the standby.
		return !slices.ContainsFunc(harness.JSON[api.StandbyResult](laptop, "standby").Panes, func(p api.StandbyPane) bool { return p.Cover != api.CoverOn })
	})

	began := time.Now()
	moved := harness.JSON[api.HandoffResult](laptop, "handoff", "devbox", "--live", "--all").Items
	took := time.Since(began)
	if len(moved) != agents || slices.ContainsFunc(moved, func(h api.Handoff) bool { return h.Conversation != api.ConversationResumed }) {
		b.Fatalf("got %+v", moved)
	}
	var stopped, starts []time.Duration
	for i := range agents {
		_, hungUp := models[0].await(b, i)
		called, _ := models[1].await(b, i)
		stopped = append(stopped, called.Sub(hungUp))
	}
	for i, h := range moved[:3] {
		began := time.Now()
		devbox.OK("panels", "create", "--pane", h.Pane.ID, "--agent", "claude", "--initial-input", fmt.Sprint("marmalade-", agents+i), "--yes")
		called, _ := models[1].await(b, agents+i)
		starts = append(starts, called.Sub(began))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ms(median(starts)), "own-start-ms")
	b.ReportMetric(ms(median(stopped)-median(starts)), "median-longer-ms")
	b.ReportMetric(ms(slices.Max(stopped)-median(starts)), "worst-longer-ms")
	b.ReportMetric(took.Seconds(), "all-s")
}
