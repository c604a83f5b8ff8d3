package transcript

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"panemesh/api"
)

func addConversations(f *testing.F) {
	f.Add(claudeUser("/w")+claudeReply("a", "one", 5)+claudeReply("a", "two", 7)+"{\"type\":\n"+claudeReply("b", "three", 1), false, uint16(100))
	f.Add(claudeUser("/w")+claudeReply("a", "x", -5)+claudeReply("b", "y", math.MaxInt64), false, uint16(0))
	f.Add(codex("session_meta", `"id":"s","cwd":"/w"`)+codex("turn_context", `"model":"gpt-5","approval_policy":"never","sandbox_policy":{"type":"read-only"}`)+
		codex("event_msg", `"type":"token_count","info":{"total_token_usage":{"total_tokens":9},"last_token_usage":{"input_tokens":8,"cached_input_tokens":2}}`)+
		codex("response_item", `"type":"message","role":"user","content":[{"text":"hi"}]`)+
		codex("token_usage_record", `"response_id":"r","usage":{"output_tokens":3}`)+codex("event_msg", `"type":"task_complete","last_agent_message":"done"`), true, uint16(300))
}

// FuzzLedger demands the same usage from a file that is read as it grows and from one that is read whole.
func FuzzLedger(f *testing.F) {
	addConversations(f)
	f.Fuzz(func(t *testing.T, text string, isCodex bool, at uint16) {
		dir, cut := t.TempDir(), min(int(at), len(text))
		dirs, path := Dirs{Claude: dir}, dir+"/projects/c.jsonl"
		if isCodex {
			dirs, path = Dirs{Codex: dir}, dir+"/sessions/c.jsonl"
		}
		read := func(l *Ledger) (replies []string) {
			usage, skipped, err := l.Since(t.Context(), dirs, time.Time{})
			if err != nil || skipped != nil {
				t.Fatal(err, skipped)
			}
			for _, u := range usage {
				// Sums of thousands of replies must not overflow.
				if counts := []int64{u.Input, u.Output, u.CacheRead, u.CacheWrite, u.CacheWriteHour}; slices.Min(counts) < 0 || slices.Max(counts) > maxTokens {
					t.Errorf("a reply used %+v", u.Tokens)
				}
				replies = append(replies, fmt.Sprint(u))
			}
			return slices.Sorted(slices.Values(replies))
		}
		var growing Ledger
		appendTo(t, path, text[:cut])
		read(&growing)
		appendTo(t, path, text[cut:])
		if got, want := read(&growing), read(new(Ledger)); !slices.Equal(got, want) {
			t.Errorf("in two parts %q, whole %q", got, want)
		}
	})
}

// FuzzConversation demands that a file has the same lines from either end, and that its last reply is found from both.
func FuzzConversation(f *testing.F) {
	addConversations(f)
	f.Fuzz(func(t *testing.T, text string, isCodex bool, at uint16) {
		// The padding moves the edge of a block into the text.
		text += "\n" + strings.Repeat(" ", max(0, blockSize-int(at))) + "\n"
		path, format := appendTo(t, t.TempDir()+"/c.jsonl", text), map[bool]string{false: Claude, true: Codex}[isCodex]
		var ahead, behind []string
		end, err := forward(path, 0, func(line []byte) bool { ahead = append(ahead, string(line)); return true })
		err = cmp.Or(err, backward(path, func(line []byte) bool { behind = append(behind, string(line)); return true }))
		if slices.Reverse(behind); err != nil || end != int64(len(text)) || strings.Join(ahead, "") != text || strings.Join(behind, "\n") != text {
			t.Fatalf("%d lines forward and %d backward: %v", len(ahead), len(behind), err)
		}
		account, err := Recount(format, path)
		last, missing := LastMessage(format, path)
		size, reply := 0, ""
		for _, saying := range account.Sayings {
			if size += len(saying.Text); !saying.ByUser {
				reply = saying.Text
			}
		}
		if err != nil || size > maxSayings || len(last) < maxSayings/4 && !strings.HasSuffix(last, reply) {
			t.Errorf("the last reply is %q (%v), and the account's %q, of %d bytes (%v)", last, missing, reply, size, err)
		}
	})
}

// FuzzPrices demands that prices which are accepted give costs that can be added up.
func FuzzPrices(f *testing.F) {
	for _, text := range []string{
		"as_of = 2027-01-15\n[models.\"My-1\"]\ninput = 3\noutput = 1.5\ncache_read = 0.3\nfast = 6\nlong_above = 1\nlong_input = 2\nlong_output = 2",
		"[models.m]\ninput = nan\noutput = inf", "[models.m]\ninput = 1", "models.m = {input = -1, output = 0}", "as_of = 1", "as_of = 10:00:00", "[models.m]\ninput = 2027-01-15",
	} {
		f.Add(text, uint32(1000))
	}
	f.Fuzz(func(t *testing.T, text string, count uint32) {
		p, n := &Prices{models: map[string]price{}}, int64(count)
		if err := p.overlay(PricesFile, []byte(text)); err != nil {
			if !api.Is(err, api.CodeInvalid) || !strings.HasPrefix(err.Error(), PricesFile) {
				t.Errorf("the fault is %v", err)
			}
			return
		}
		for model := range p.models {
			c := p.Cost(Usage{Model: model, Tokens: Tokens{n, n, n, n, n + 1}})
			if c.Incomplete || math.IsNaN(c.Total+c.Saved) || math.IsInf(c.Total, 0) || c.CacheRead < 0 || c.CacheRead > c.Total {
				t.Errorf("%s costs %+v", model, c)
			}
		}
	})
}

// FuzzEveryFormat demands that any file can be read in every way, and that its pages lead back to its start.
func FuzzEveryFormat(f *testing.F) {
	formats := []string{Claude, Codex, Cursor, Gemini, Copilot, OpenCode}
	for format, text := range []string{
		claudeUser("/w") + claudeReply("a", "one", 5) + `{"type":"queue-operation","operation":"enqueue","content":"next","timestamp":"2027-01-15T10:00:00Z"}` + "\n",
		codex("session_meta", `"id":"s","cwd":"/w"`) + codex("response_item", `"type":"function_call","name":"shell","call_id":"c","arguments":"{\"command\":[\"ls\"]}"`) +
			codex("response_item", `"type":"function_call_output","call_id":"c","output":"one"`),
		`{"role":"user","message":{"content":[{"type":"text","text":"<user_query>one</user_query>"}]}}` + "\n",
		`{"sessionId":"s"}` + "\n" + `{"id":"1","type":"user","content":[{"text":"one"}]}` + "\n" + `{"id":"2","type":"gemini","content":"two","toolCalls":[{"name":"ls"}]}` + "\n",
		`{"type":"user.message","data":{"content":"one"}}` + "\n" + `{"type":"assistant.message","data":{"content":"two","toolRequests":[{"name":"ls"}]}}` + "\n",
		`{"type":"user","text":"one"}` + "\n" + `{"type":"assistant","content":[{"type":"text","text":"two"}]}` + "\n",
	} {
		f.Add(text, uint8(format))
	}
	f.Fuzz(func(t *testing.T, text string, which uint8) {
		format, path := formats[int(which)%len(formats)], appendTo(t, t.TempDir()+"/c.jsonl", text)
		since := time.Unix(0, 0)
		EndingOf(format, path, func(string) bool { return true })
		Unread(format, path, since, Queued(path, since))
		PromptsSince(format, path, since)
		Rejection(path, since)
		var copied strings.Builder
		if _, err := CopyUntil(&copied, strings.NewReader(text), format, time.Now()); err != nil || !strings.HasPrefix(text, copied.String()) {
			t.Errorf("the beginning is %q (%v)", copied.String(), err)
		}
		if err := Log(Dirs{}, format, path, func(api.LogEntry) {}); err != nil {
			// It goes on from a part that is missing.
			return
		}
		if _, _, err := Search(Dirs{}, format, path, []string{"one"}); err != nil {
			t.Error(err)
		}
		pager := Pager{Format: format, Path: path}
		for before := int64(0); ; {
			page, err := pager.Page(before, 1)
			if err != nil || before > 0 && page.Start >= before {
				t.Fatalf("the page before %d starts at %d: %v", before, page.Start, err)
			}
			if before = page.Start; before == 0 {
				return
			}
		}
	})
}
