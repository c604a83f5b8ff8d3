package agent

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"panemesh/api"
	"panemesh/pane/agent/catalog"
)

// Asked is a question that a program raised with `ask`.
type Asked struct {
	api.Question
	At time.Time `json:"at"`
}

// IsAsked reports whether the agent is blocked on a question from `ask`, and not in a dialog.
func (t *Tracker) IsAsked() bool { return t.Verdict.Source == sourceAsk && t.Asked != nil }

// questionKey tells one question from the next.
func (t *Tracker) questionKey(s Sight) string {
	q := t.question(s)
	if q.ID == "" && q.Text == "" && len(q.Choices) == 0 {
		return ""
	}
	return api.TokenFrom(fmt.Sprint(q.ID, q.Text, q.Choices))
}

func (t *Tracker) question(s Sight) api.Question {
	if t.IsAsked() {
		return t.Asked.Question
	}
	q := api.Question{Kind: t.Verdict.Reason, Text: s.Question, Choices: []api.Choice{}}
	if t.Verdict.Source != sourceScreen && s.State != api.Blocked {
		q.Text = cmp.Or(t.Verdict.Text, s.Question)
	}
	for _, choice := range s.Choices {
		q.Choices = append(q.Choices, api.Choice{Number: choice.Number, Label: choice.Label})
	}
	return q
}

// Question returns what the agent asks, or nil if it is not blocked. The same
// words asked again, or in another terminal, get another id.
func (t *Tracker) Question(s Sight, terminal string) *api.Question {
	if t.Verdict.State != api.Blocked {
		return nil
	}
	q := t.question(s)
	if q.ID == "" {
		q.ID = "q-" + api.TokenFrom(fmt.Sprint(terminal, t.Verdict.Since.UnixMilli(), t.questionKey(s)))
	}
	return &q
}

var (
	menuRow   = regexp.MustCompile(`^[\s│]*(?:[❯›>→●*]\s*)?[\[(]?(\d{1,2})[.)\]]\s+(\S.*?)[\s│]*$`)
	dialogRow = regexp.MustCompile(`(?i)[\[(]y(es)?/no?[\])]|\b(enter|return) to (confirm|continue|select)|\b(select|choose|choice)\b.*[:?>]\s*$`)
)

// menuReach is how far from the bottom of the screen a menu may end.
const menuReach = 5

// Menu reads the numbered choices at the bottom of a screen that no rule
// describes, and the line that introduces them.
func Menu(rows []string) (question string, choices []catalog.Choice) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return strings.TrimSpace(row) == "" })
	for i, row := range slices.Backward(rows) {
		match := menuRow.FindStringSubmatch(row)
		if match == nil {
			if choices == nil && len(rows)-i >= menuReach {
				break
			}
			continue
		}
		number, _ := strconv.Atoi(match[1])
		if choices != nil && number != choices[0].Number-1 {
			break
		}
		choices = slices.Insert(choices, 0, catalog.Choice{Number: number, Label: match[2]})
		if number == 1 && len(choices) > 1 {
			if i > 0 {
				question = strings.TrimSpace(rows[i-1])
			}
			return question, choices
		}
	}
	return "", nil
}

// LooksLikeDialog reports whether text typed into an unknown program might be taken for an answer.
func LooksLikeDialog(rows []string) bool {
	_, choices := Menu(rows)
	last := strings.TrimSpace(strings.Join(rows, "\n"))
	return choices != nil || dialogRow.MatchString(last[strings.LastIndexByte(last, '\n')+1:])
}
