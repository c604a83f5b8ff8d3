package cli

import (
	"context"
	"net"
	"slices"
	"strings"
	"time"

	"panemesh/api"
	"panemesh/api/client"
	"panemesh/exec"
	"panemesh/internal/datadir"
	"panemesh/internal/escape"
	"panemesh/internal/lazy"
)

// runningDaemon reaches the daemon of a data directory, and never starts it.
func runningDaemon(dir datadir.Dir) client.Socket {
	return client.NewSocket(func(ctx context.Context) (net.Conn, error) { return dir.Dial(ctx, datadir.Daemon) })
}

// nameOf returns the name that stands for the thing of an id, as a shell needs it typed.
// Any other word is returned as it is, and so is an id that has no such name.
func (s *session) nameOf(word string) string {
	kind, _, _ := api.ParseID(word)
	if !slices.Contains([]string{api.KindPane, api.KindPanel, api.KindSession, api.KindWorker}, kind) || s.dir == "" || s.json {
		return word
	}
	// What is printed after an interruption needs its names too.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	daemon := runningDaemon(s.dir)
	defer daemon.CloseIdle()
	res, err := api.NamesOf.Call(ctx, daemon, &api.NamesOfRequest{ID: word})
	if err != nil {
		return word
	}
	return either(escape.Name(res.Name) == res.Name, exec.Quote(res.Name), word)
}

// An id that is part of a path, a ref or a link is left alone.
var idInText = lazy.Regexp("(^|[ (])([a-z]+_[0-9a-z]{8}_[0-9a-z]{8})($|[ ,:;)`]|\\.(?: |$))")

// named puts names in the place of the ids in a message.
func (p *page) named(text string) string {
	return idInText().ReplaceAllStringFunc(text, func(match string) string {
		parts := idInText().FindStringSubmatch(match)
		return parts[1] + p.name(parts[2]) + parts[3]
	})
}

func (p *page) name(word string) string {
	if p.nameOf == nil {
		return word
	}
	return p.nameOf(word)
}

// shortened takes from a suggested command the flags that its arguments make needless, and --yes if a person reads it.
func shortened(text string, forPerson bool) string {
	words := strings.Split(text, " ")
	if words[0] != "runpane" || strings.ContainsAny(text, `'"`) {
		return text
	}
	line, err := splitLine(words[1:])
	if err != nil || line.command == nil || !strings.HasPrefix(text, "runpane "+line.name+" ") {
		return text
	}
	short, rest := []string{"runpane", line.name}, line.rest
	for _, f := range line.command.Fields() {
		if f.Arg == "" {
			continue
		}
		if len(rest) < 2 || rest[0] != f.Label() || strings.HasPrefix(rest[1], "-") {
			break
		}
		short, rest = append(short, rest[1]), rest[2:]
	}
	if forPerson && line.command.Confirm && len(rest) > 0 && rest[len(rest)-1] == "--yes" {
		rest = rest[:len(rest)-1]
	}
	return strings.Join(append(short, rest...), " ")
}

// listByName is list for rows that start with a name and a machine, and end with an id.
// The ids are shown only if two rows could not be told apart without them.
func (p *page) listByName(header []string, rows [][]string, none, next string) {
	seen := map[[2]string]bool{}
	for _, row := range rows {
		seen[[2]string(row)] = true
	}
	if len(seen) == len(rows) {
		header = header[:len(header)-1]
		for i, row := range rows {
			rows[i] = row[:len(header)]
		}
	}
	p.list(header, rows, none, next)
}
