package api

import (
	"bytes"
	"encoding/json"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
	"time"
)

// A time is within bounds, and reads back as itself.
func FuzzSpan(f *testing.F) {
	for _, seed := range []string{"90", "1.5", "1h30m", "7d", "1e300", "2500000h", "-1s", "NaN", "0x1p4d", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseSpan(text, time.Second)
		if err != nil {
			return
		}
		if again, err := ParseSpan(d.String(), time.Millisecond); d < 0 || d > longest || again != d || err != nil {
			t.Fatalf("%q is %v, which reads back as %v, %v", text, d, again, err)
		}
		if lost := d - MillisOf(d).Duration(); lost < 0 || lost >= time.Millisecond {
			t.Fatalf("%v loses %v as milliseconds", d, lost)
		}
	})
}

// An id names its owner, and no name of a terminal can be taken for an id or another kind of target.
func FuzzID(f *testing.F) {
	for _, seed := range []string{"pane_01234567_abcdefgh", "fix-login", "a_b_c", "devbox/build", "#ci", "pane_0123456\n_abcdefgh"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		owner := TokenFrom(text)
		if kind, machine, ok := ParseID(MakeID(KindPane, owner, text)); !ok || kind != KindPane || machine != owner {
			t.Fatalf("an id from the seed %q reads as %q of %q", text, kind, machine)
		}
		kind, machine, isID := ParseID(text)
		if tail := strings.TrimPrefix(text, kind+"_"+machine+"_"); isID && !regexp.MustCompile(`^[0-9a-z]{16}$`).MatchString(machine+tail) {
			t.Fatalf("%q passes for an id", text)
		}
		if text != "" && checkTerminalName(text) == nil && (isID || strings.ContainsAny(text, "/\r\n") || text[0] == '#') {
			t.Fatalf("%q passes for a name", text)
		}
	})
}

// A link that is understood names the same thing when it is written again.
func FuzzLink(f *testing.F) {
	for _, seed := range []string{"pane://open?pane=a+b&panel=%26&machine=devbox", "pane://open/?repo=1", "pane://open?session=é&pane=x", "http://open"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, link string) {
		target, err := ParseLink(link)
		if again, againErr := ParseLink(target.URL()); err == nil && (againErr != nil || again != target) {
			t.Fatalf("%q is %+v, and then %+v, %v", link, target, again, againErr)
		}
	})
}

// A pattern that passes compiles, to a program that the limit bounds.
func FuzzPattern(f *testing.F) {
	for _, seed := range []string{"error|warning", `(?i)^\d{2,5}(ab?){3,}$`, "(a{30}){30}", "(|){0,999}", "("} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		if checkPattern("--grep", pattern) != nil {
			return
		}
		parsed, _ := syntax.Parse(pattern, syntax.Perl)
		steps := patternSteps(parsed)
		if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) > 4*steps+4 {
			t.Fatalf("%q counts as %d steps, and compiles to %v, %v", pattern, steps, program, err)
		}
	})
}

// A request is refused with a reason, or means the same to the machine that it is forwarded to.
func FuzzRequest(f *testing.F) {
	commands := Commands()
	for name, seed := range map[string]string{
		"panes create":    `{"repo":{"id":1},"panes":[{"name":"a","tool":{"agent":"claude","initialInput":"hi"}}]}`,
		"panels submit":   `{"panel":"a","text":"","attachments":[{"name":"a","data":"AA=="}],"caller":{"dir":"/"}}`,
		"agents send":     `{"pane":"a","text":"hi","wait":true}`,
		"sessions update": `{"session":"s","report":null,"decisions":[],"evidence":[{"label":"l","url":"u"}]}`,
		"watch":           `{"since":0,"limit":1,"kinds":["agent.ready"],"paneIds":["a"],"resume":{"cursor":{"gen":1}}}`,
		"lock acquire":    `{"name":"db","ttlMs":1000,"note":"me"}`,
		"resize":          `{"target":"t","size":"80X24"}`,
		"log":             `{"target":"t","range":"1:end","cmd":"last","grep":"a+"}`,
		"ask":             `{"question":["t","Which?"],"choices":["a"]}`,
		"workspace cp":    `{"paths":["a","devbox:b"]} x`,
	} {
		f.Add(uint8(slices.IndexFunc(commands, func(c *Command) bool { return c.Name == name })), []byte(seed))
	}
	for i := range commands {
		f.Add(uint8(i), []byte("{}"))
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		c := commands[int(which)%len(commands)]
		read := func(data []byte) (forwarded []byte, err error) {
			req := c.NewRequest()
			if err := Decode(data, req); err != nil {
				return nil, err
			}
			if err := c.Validate(req); err != nil {
				return nil, err
			}
			return json.Marshal(req)
		}
		forwarded, err := read(data)
		if err != nil {
			if !Is(err, CodeInvalid, CodeTooLarge) {
				t.Fatalf("%s %s fails with %+v", c.Name, data, AsError(err))
			}
			return
		}
		if again, err := read(forwarded); err != nil || !bytes.Equal(again, forwarded) {
			t.Fatalf("%s %s is forwarded as %s, which reads as %s, %v", c.Name, data, forwarded, again, err)
		}
	})
}
