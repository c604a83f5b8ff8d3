//go:build linux

package bench

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/test/harness"
	"panemesh/test/netns"
)

// noise returns the content of files that cannot be compressed.
func noise(count, size int) []string {
	files := make([]string, count)
	for i := range files {
		data := make([]byte, size)
		rand.Read(data)
		files[i] = string(data)
	}
	return files
}

// writeTree puts files in a new folder, fifty to a subfolder, and returns its path.
func writeTree(m *harness.Machine, files []string) string {
	name := api.NewToken()
	for i, content := range files {
		m.Write(fmt.Sprintf("%s/folder-%d/file-%d.txt", name, i/50, i), content)
	}
	return m.Path(name)
}

// copyRace times `workspace cp -r` beside `rsync -a` over OpenSSH, which logs in for each
// copy and has the kernel's default congestion control. Each copy goes to a new folder.
type copyRace struct {
	laptop, devbox harness.Distant
	ssh            sshServer
}

func newCopyRace(b *testing.B, link netns.Link) copyRace {
	harness.Need(b, "rsync")
	laptop, devbox := harness.DistantPair(b, link)
	return copyRace{laptop, devbox, startSSH(b, devbox.Host.Addr.String(), devbox.Launcher, laptop.Launcher)}
}

func (r copyRace) push(b *testing.B, rounds int, files []string) {
	from := writeTree(r.laptop.Machine, files)
	r.compare(b, rounds, r.devbox, r.laptop, func() *exec.Cmd {
		return r.laptop.Command(b.Context(), "workspace", "cp", "-r", from, "devbox:"+api.NewToken())
	}, func() *exec.Cmd { return r.ssh.rsync(from, r.ssh.address+":"+r.devbox.Path(api.NewToken())) })
}

func (r copyRace) pull(b *testing.B, rounds int, files []string) {
	from := writeTree(r.devbox.Machine, files)
	r.compare(b, rounds, r.laptop, r.devbox, func() *exec.Cmd {
		return r.laptop.Command(b.Context(), "workspace", "cp", "-r", "devbox:"+from, r.laptop.Path(api.NewToken()))
	}, func() *exec.Cmd { return r.ssh.rsync(r.ssh.address+":"+from, r.laptop.Path(api.NewToken())) })
}

func (r copyRace) compare(b *testing.B, rounds int, to, from harness.Distant, ours, theirs func() *exec.Cmd) {
	// The link's counters are read around each copy, for the bytes that arrived and the packets that did not.
	counted := func(name string, command func() *exec.Cmd) func() {
		var carried, lost int64
		return func() {
			carried -= to.Host.Received(from.Host)
			lost -= to.Host.Lost()
			run(b, command())
			carried += to.Host.Received(from.Host)
			lost += to.Host.Lost()
			b.ReportMetric(float64(carried)/float64(rounds)/1e3, name+"KB-carried")
			b.ReportMetric(float64(lost)/float64(rounds), name+"packets-lost")
		}
	}
	oursTook, theirsTook := medians(rounds, counted("", ours), counted("rsync-", theirs))
	compare(b, "rsync", oursTook, theirsTook)
}

// BenchmarkCopyOnASlowLink takes several rounds, because where the losses fall decides much.
func BenchmarkCopyOnASlowLink(b *testing.B) {
	// The project's own sources stand for a tree of small files.
	var sources []string
	paths, _ := filepath.Glob("../../*/*/*.go")
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		sources = append(sources, string(content))
	}
	r := newCopyRace(b, harness.SlowLink)
	b.Run("one-line", func(b *testing.B) { r.push(b, 3, []string{"a line\n"}) })
	b.Run("sources", func(b *testing.B) { r.push(b, 3, sources) })
	b.Run("5000-tiny-files", func(b *testing.B) { r.push(b, 5, noise(5000, 100)) })
	b.Run("5000-tiny-files-back", func(b *testing.B) { r.pull(b, 5, noise(5000, 100)) })
	b.Run("20MB-of-noise", func(b *testing.B) { r.push(b, 5, noise(1, 20e6)) })
	b.Run("20MB-of-noise-back", func(b *testing.B) { r.pull(b, 5, noise(1, 20e6)) })
}

// BenchmarkCopyOnANarrowLink has losses that do mean congestion. A sender that overlooks them loses many packets.
func BenchmarkCopyOnANarrowLink(b *testing.B) {
	for _, queue := range []time.Duration{10 * time.Millisecond, 200 * time.Millisecond} {
		b.Run(fmt.Sprint("queue-of-", queue), func(b *testing.B) {
			newCopyRace(b, netns.Link{Delay: 30 * time.Millisecond, Rate: 1e6, Queue: queue}).push(b, 1, noise(1, 10e6))
		})
	}
}
