package mockmodel

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

// The real agents exercise both protocols in test/agentclis. This pins the counting.
func TestEachSubmissionCountsOnce(t *testing.T) {
	s, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	user := func(text string) string { return `{"role":"user","content":"` + text + `"},` }
	const (
		reply = `{"role":"assistant","content":"ok"},`
		tool  = `{"role":"user","content":[{"type":"tool_result","content":"ran"}]},`
	)
	for _, step := range []struct {
		name, messages, extra, wantReply string
		want                             int
	}{
		{"a prompt", user("go"), "", "ack: go", 1},
		{"its title", user("go"), `,"output_config":{"format":{}}`, "title", 1},
		{"a tool's result", user("go") + reply + tool, "", ToolFinished, 1},
		{"the same words again", user("go") + reply + user("go"), "", "ack: go", 2},
		{"sent twice after a rewind", user("go") + reply + user("go"), "", "ack: go", 3},
		{"carried along unanswered", user("go") + reply + user("go") + user("stop"), "", "ack: stop", 3},
		{"refused", user("go [error]"), "", ErrorMessage, 4},
		{"the agent's retry", user("go [error]"), "", ErrorMessage, 4},
	} {
		body := `{"messages":[` + strings.TrimSuffix(step.messages, ",") + `]` + step.extra + `}`
		res, err := http.Post(s.URL()+"/v1/messages", "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		got, _ := io.ReadAll(res.Body)
		res.Body.Close()
		if n := s.Count("go"); n != step.want || !strings.Contains(string(got), step.wantReply) {
			t.Errorf("%s: count %d, want %d; reply %s", step.name, n, step.want, got)
		}
	}
	if err := s.WaitFor(t.Context(), "stop"); err != nil {
		t.Error(err)
	}
}
