// The stand-in agent. Package standin describes it.
package main

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"panemesh/test/standin"
)

func main() {
	self, err := os.Executable()
	check(err)
	a := &agent{self: self, cursor: filepath.Base(self) != standin.PF, session: strings.ToLower(rand.Text()), rest: "idle"}
	flags := flag.NewFlagSet(filepath.Base(self), flag.ExitOnError)
	version := flags.Bool("version", false, "")
	if a.cursor {
		flags.StringVar(&a.model, "model", "Auto", "")
		flags.StringVar(&a.session, "resume", a.session, "")
		flags.BoolVar(&a.force, "force", false, "")
	}
	check(flags.Parse(os.Args[1:]))
	if *version {
		fmt.Println("0.0.0-standin")
		return
	}
	data, err := os.ReadFile(self + standin.FaultsSuffix)
	check(err)
	check(json.Unmarshal(data, &a.faults))
	if a.has(standin.DiesAtStart) {
		fmt.Fprintln(os.Stderr, standin.LastWords)
		os.Exit(3)
	}
	if a.cursor && flags.NArg() > 0 {
		a.queue = []string{strings.Join(flags.Args(), " ")}
	}
	cooked, err := term.MakeRaw(0)
	check(err)
	a.run()
	a.report("state=clear")
	fmt.Print("\x1b[?2004l\r\n")
	check(term.Restore(0, cooked))
}

func (a *agent) run() {
	switch {
	case a.has(standin.StaticMenu):
		a.dialog = staticMenu
	case a.has(standin.TrustDialog):
		a.dialog = trustDialog
	}
	a.dropEnter = a.has(standin.DropsFirstEnter)
	keys := make(chan string)
	go readKeys(io.TeeReader(os.Stdin, appendTo(a.self+standin.InputSuffix)), keys)
	fmt.Print("\x1b[?2004h")
	for tick := time.Tick(10 * time.Millisecond); ; {
		a.draw()
		select {
		case key, ok := <-keys:
			if !ok || !a.press(key) {
				return
			}
		case <-tick:
		}
		a.step()
	}
}

const pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"

// readKeys sends each character, sequence or paste. It lasts as long as the program.
func readKeys(terminal io.Reader, keys chan<- string) {
	defer close(keys)
	r := bufio.NewReader(terminal)
	for {
		c, _, err := r.ReadRune()
		key := string(c)
		for c == '\x1b' && err == nil && incomplete(key, r.Buffered()) {
			var b byte
			b, err = r.ReadByte()
			key += string([]byte{b})
		}
		if err != nil {
			return
		}
		keys <- key
	}
}

func incomplete(key string, buffered int) bool {
	if strings.HasPrefix(key, pasteStart) {
		return !strings.HasSuffix(key, pasteEnd)
	}
	return len(key) == 1 && buffered > 0 || len(key) == 2 || len(key) > 2 && key[len(key)-1] < '@'
}

var notInSlug = regexp.MustCompile(`[^A-Za-z0-9]+`)

// save adds a message to the transcript, where and as Cursor keeps it.
func (a *agent) save(role, text string) {
	if !a.cursor {
		return
	}
	dir, err := os.Getwd()
	check(err)
	slug := strings.Trim(notInSlug.ReplaceAllString(dir, "-"), "-")
	f := appendTo(filepath.Join(os.Getenv("HOME"), ".cursor", "projects", slug, "agent-transcripts", a.session, a.session+".jsonl"))
	defer f.Close()
	fmt.Fprintf(f, `{"role":%q,"message":{"content":[{"type":"text","text":%s}]}}`+"\n", role, quote(text))
}

func (a *agent) has(f standin.Fault) bool { return slices.Contains(a.faults, f) }

func quote(text string) []byte {
	data, err := json.Marshal(text)
	check(err)
	return data
}

func appendTo(path string) *os.File {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(err)
	return f
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
