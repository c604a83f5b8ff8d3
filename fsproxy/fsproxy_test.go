package fsproxy

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"panemesh/api"
	"panemesh/internal/datadir"
)

// rig is one machine, which copies between its own folders.
type rig struct {
	api.Directory
	*testing.T
	home     string
	dir      datadir.Dir
	service  *Service
	handlers api.Handlers
	// link, when set, stands between send and receive.
	link func(io.Reader) io.Reader
}

func newRig(t *testing.T) *rig {
	home, err := filepath.EvalSymlinks(t.TempDir())
	r := &rig{T: t, home: home, dir: datadir.Dir(t.TempDir())}
	r.must(err)
	t.Setenv("HOME", home)
	t.Chdir(home)
	r.start()
	return r
}

func (r *rig) start() {
	r.service, r.handlers = New(r.dir, "self", r, r), api.Handlers{}
	r.service.Register(r.handlers)
}

func (r *rig) Locate(string) api.Located { return api.Located{Machine: "laptop"} }

func (r *rig) Call(ctx context.Context, c *api.Command, req api.Request, res api.Result, s api.IO) error {
	if c == api.PeerFilesReceive.Command && r.link != nil {
		s.In = r.link(s.In)
	}
	return r.handlers.Call(ctx, c, req, res, s)
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) refused(err error, code api.Code) {
	r.Helper()
	if !api.Is(err, code) {
		r.Errorf("got %v, want %s", err, code)
	}
}

func (r *rig) put(path, content string, mode fs.FileMode) {
	r.Helper()
	r.must(os.MkdirAll(filepath.Dir(path), 0o755))
	r.must(os.WriteFile(path, []byte(content), mode))
	r.must(os.Chmod(path, mode))
}

// tree describes all that is in a folder.
func (r *rig) tree(root string) map[string]string {
	r.Helper()
	all := map[string]string{}
	r.must(filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		link, _ := os.Readlink(path)
		var data []byte
		if info.Mode().IsRegular() {
			data, err = os.ReadFile(path)
		}
		all[strings.TrimPrefix(path, root)] = fmt.Sprintf("%v %s %.4x", info.Mode(), link, sha256.Sum256(data))
		return err
	}))
	return all
}

func (r *rig) same(got, want map[string]string) {
	r.Helper()
	if !maps.Equal(got, want) {
		r.Errorf("got %v\nwant %v", got, want)
	}
}

func (r *rig) read(path string) (*api.ReadResult, error) {
	return api.WorkspaceRead.Call(r.Context(), r, &api.ReadRequest{OnPath: api.OnPath{Path: path}})
}

func (r *rig) write(path string, in io.Reader) error {
	_, err := api.WorkspaceWrite.Open(r.Context(), r, &api.WriteRequest{OnPath: api.OnPath{Path: path}}, api.IO{In: in})
	return err
}

func (r *rig) cp(paths ...string) (*api.CopyResult, error) {
	return api.WorkspaceCopy.Call(r.Context(), r, &api.CopyRequest{Paths: paths, Recursive: true})
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return string(data)
}

func cutAfter(n int64) func(io.Reader) io.Reader {
	return func(in io.Reader) io.Reader {
		return io.MultiReader(io.LimitReader(in, n), iotest.ErrReader(errors.New("cut")))
	}
}

func TestRead(t *testing.T) {
	r := newRig(t)
	r.put("d/text", "\ufeffé\r\n", 0o644)
	r.put("d/sub/nul", "a\x00", 0o644)
	r.put("d/latin", "\xe9", 0o644)
	for path, want := range map[string]string{
		"~/d/text": "utf8 7 \ufeffé\r\n", "~/d/sub/nul": "base64 2 YQA=", "~/d/latin": "base64 1 6Q==", "~/d": "utf8 0 latin\nsub/\ntext\n",
	} {
		res, err := r.read(path)
		r.must(err)
		if got := fmt.Sprintf("%s %d %s", res.Encoding, res.Bytes, res.Content); got != want {
			t.Errorf("%s = %q, want %q", path, got, want)
		}
	}
	r.must(syscall.Mkfifo("pipe", 0o600))
	r.put("big", "", 0o644)
	r.must(os.Truncate("big", api.MaxCaptured+1))
	for path, code := range map[string]api.Code{"~/pipe": api.CodeInvalid, "~/big": api.CodeTooLarge, "~/none": api.CodeNotFound, "d": api.CodeInvalid} {
		_, err := r.read(path)
		r.refused(err, code)
	}
}

func TestWriteKeepsModeAndFollowsLinks(t *testing.T) {
	r := newRig(t)
	r.put("real/script", "old", 0o750)
	r.must(os.Symlink("real/script", "link"))
	r.must(os.Symlink("real/not/yet", "dangling"))
	for _, name := range []string{"link", "dangling", "new/folders/file"} {
		r.must(r.write("~/"+name, strings.NewReader(name)))
	}
	for path, want := range map[string]string{"real/script": "link", "real/not/yet": "dangling", "new/folders/file": "new/folders/file"} {
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("%s holds %q (%v)", path, got, err)
		}
	}
	if info, err := os.Stat("real/script"); err != nil || info.Mode() != 0o750 {
		t.Errorf("the mode became %v (%v)", info.Mode(), err)
	}
}

func TestFailedWriteChangesNothing(t *testing.T) {
	r := newRig(t)
	r.put("d/file", "old", 0o644)
	r.must(os.Symlink("loop", "loop"))
	r.must(syscall.Mkfifo("pipe", 0o600))
	before := r.tree(r.home)
	for _, path := range []string{"~/d/file", "~/new/folder/file"} {
		r.refused(r.write(path, cutAfter(1<<19)(strings.NewReader(noise(1<<20)))), api.CodeFailed)
	}
	for _, path := range []string{"~/d", "~/new/", "~/d/file/below", "~/loop", "~/pipe", "relative"} {
		r.refused(r.write(path, strings.NewReader("new")), api.CodeInvalid)
	}
	r.refused(r.write("~/d/file", nil), api.CodeInvalid)

	// A crash leaves a draft, which the next start removes.
	d, err := r.service.drafts.create(r.home+"/d", 0o600)
	r.must(err)
	defer d.file.Close()
	r.start()
	r.same(r.tree(r.home), before)
}

func TestCopyTree(t *testing.T) {
	r := newRig(t)
	r.put("src/bin/run", "#!/bin/sh", 0o755)
	r.put("src/big", noise(3*chunk+1), 0o600)
	r.put("src/项目 é/empty", "", 0o444)
	r.put("src/sealed/file", "x", 0o644)
	r.must(errors.Join(os.Mkdir("src/hollow", 0o710), os.Symlink("../nowhere", "src/link"), os.Chmod("src/sealed", 0o555)))
	t.Cleanup(func() { r.must(errors.Join(os.Chmod("src/sealed", 0o755), os.Chmod("dst/sealed", 0o755))) })
	// These take more than one batch.
	const linkSize = 1000
	const links = batchNames/linkSize + 1
	for i := range links {
		r.must(os.Symlink(strings.Repeat("x", linkSize), fmt.Sprint("src/bin/", i)))
	}
	want := r.tree("src")
	r.must(syscall.Mkfifo("src/pipe", 0o600))

	res, err := r.cp("src", "dst")
	r.must(err)
	r.same(r.tree("dst"), want)
	if res.Files != 4 || res.Folders != 5 || res.Links != links+1 || res.ReusedBytes != 0 || len(res.Skipped) != 1 {
		t.Errorf("got %+v", res)
	}

	r.put("src/bin/run", "#!/bin/ed", 0o700)
	r.must(os.Remove("src/pipe"))
	res, err = r.cp("src/.", "dst")
	r.must(err)
	r.same(r.tree("dst"), r.tree("src"))
	if res.Bytes-res.ReusedBytes != 9 {
		t.Errorf("a second copy sent more than the changed file: %+v", res)
	}
}

func TestCopyDestinations(t *testing.T) {
	r := newRig(t)
	r.put("a", "a", 0o644)
	r.put("d/b", "b", 0o644)
	r.must(os.Symlink("d/target", "link"))
	for _, c := range [][2]string{
		{"a plain", "plain"}, {"a d", "d/a"}, {"a new/", "new/a"}, {"a link", "d/target"}, {"a d/b both", "both"}, {"d new", "new/d"},
	} {
		res, err := r.cp(strings.Fields(c[0])...)
		r.must(err)
		if _, err := os.Lstat(c[1]); err != nil || res.Path != r.home+"/"+c[1] {
			t.Errorf("cp %s went to %s (%v)", c[0], res.Path, err)
		}
	}
	before := r.tree(r.home)
	for args, code := range map[string]api.Code{"a a": api.CodeInvalid, "d d/below": api.CodeInvalid, "none x": api.CodeNotFound, "d a": api.CodeConflict} {
		_, err := r.cp(strings.Fields(args)...)
		r.refused(err, code)
	}
	_, err := api.WorkspaceCopy.Call(t.Context(), r, &api.CopyRequest{Paths: []string{"d", "x"}})
	r.refused(err, api.CodeInvalid)
	r.same(r.tree(r.home), before)
}

func TestCopyResumesAfterACut(t *testing.T) {
	for _, changed := range []bool{false, true} {
		r := newRig(t)
		r.put("src/a", "small", 0o644)
		r.put("src/big", noise(1<<20), 0o644)
		r.link = cutAfter(1 << 19)
		_, err := r.cp("src", "dst")
		r.refused(err, api.CodeFailed)
		if _, err := os.Stat("dst/big"); err == nil {
			t.Fatal("half a file is in place")
		}
		if changed {
			r.put("src/big", noise(1<<20+1), 0o644)
		}
		r.link = nil
		r.start()
		res, err := r.cp("src", "dst")
		r.must(err)
		r.same(r.tree("dst"), r.tree("src"))
		if resumed := res.ReusedBytes > 500_000; resumed == changed {
			t.Errorf("source changed: %v; bytes reused: %d", changed, res.ReusedBytes)
		}
	}
}

func TestAbandonedCopyExpires(t *testing.T) {
	r := newRig(t)
	r.put("big", noise(1<<20), 0o644)
	before := r.tree(r.home)
	r.link = cutAfter(1 << 19)
	_, err := r.cp("big", "copy")
	r.refused(err, api.CodeFailed)
	r.service.Expire(time.Now().Add(resumableFor + time.Minute))
	r.same(r.tree(r.home), before)
}

func TestLaterCopyTakesOverADraft(t *testing.T) {
	r := newRig(t)
	r.put("big", noise(1<<20), 0o644)
	stalled, err := r.service.drafts.resume(r.home + "/copy")
	r.must(err)
	_, err = r.cp("big", "copy")
	r.must(err)
	_, err = stalled.Write([]byte("late"))
	r.refused(err, api.CodeSuperseded)
	r.same(r.tree("copy"), r.tree("big"))
}

// stall holds a stream after some bytes until it is released, and then cuts it.
type stall struct{ reached, release chan struct{} }

func (s stall) Read([]byte) (int, error) {
	close(s.reached)
	<-s.release
	return 0, errors.New("cut")
}

func TestAStalledCopyNeverUndoesALaterOne(t *testing.T) {
	r := newRig(t)
	r.put("src/a", "first", 0o644)
	r.put("src/b", noise(2*chunk), 0o444)
	r.put("src/c", noise(2*chunk), 0o644)
	r.put("dst/a", "old", 0o644)
	dead := stall{make(chan struct{}), make(chan struct{})}
	r.link = func(in io.Reader) io.Reader { return io.MultiReader(io.LimitReader(in, 3*chunk), dead) }
	ended := make(chan error)
	go func() {
		_, err := r.cp("src/.", "dst")
		ended <- err
	}()
	<-dead.reached
	if got, err := os.ReadFile("dst/a"); string(got) != "old" {
		t.Errorf("before its content was synced, the file became %q (%v)", got, err)
	}

	r.link = nil
	r.put("src/a", "second", 0o644)
	res, err := r.cp("src/.", "dst")
	close(dead.release)
	r.refused(<-ended, api.CodeFailed)
	r.must(err)
	r.same(r.tree("dst"), r.tree("src"))
	if res.ReusedBytes < 2*chunk {
		t.Errorf("a file that had arrived was sent again: %+v", res)
	}
}

func TestACrashLeavesNothingOfFilesThatWait(t *testing.T) {
	r := newRig(t)
	r.put("dst/a", "old", 0o644)
	before := r.tree("dst")
	d, err := r.service.drafts.create(r.home+"/dst", 0o600)
	r.must(err)
	var waiting pending
	defer waiting.batch.Discard()
	r.must(waiting.add(d, r.home+"/dst/a", 0o644, 0))
	r.start()
	r.same(r.tree("dst"), before)
}

func TestDamageIsNeverPutInPlace(t *testing.T) {
	for _, size := range []int{1000, 1 << 20} {
		r := newRig(t)
		r.put("file", noise(size), 0o644)
		r.put("copy", "old", 0o644)
		before := r.tree(r.home)
		r.link = func(in io.Reader) io.Reader {
			data, _ := io.ReadAll(in)
			data[len(data)/2] ^= 1
			return strings.NewReader(string(data))
		}
		if _, err := r.cp("file", "copy"); !errors.Is(err, errDamaged) {
			t.Errorf("got %v", err)
		}
		r.same(r.tree(r.home), before)
	}
}

func TestEntriesStayInsideTheDestination(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"../outside", "up/outside"} {
		req := &api.FilesTargetRequest{OnPath: api.OnPath{Path: "~/dst"}, FileBatch: api.FileBatch{
			Source:  api.CopySource{Folder: true},
			Entries: []api.FileEntry{{Mode: fs.ModeDir}, {Name: []byte("up"), Mode: fs.ModeSymlink, Link: []byte("..")}, {Name: []byte(name), Mode: fs.ModeDir}},
		}}
		_, err := api.PeerFilesReceive.Open(t.Context(), r, req, api.IO{In: strings.NewReader(""), Item: func(json.RawMessage) error { return nil }})
		r.refused(err, api.CodeConflict)
	}
	if _, err := os.Stat("outside"); err == nil {
		t.Error("a folder was made outside")
	}
}

// foldingDisk is a destination whose disk ignores case.
type foldingDisk struct{ api.Caller }

func (d foldingDisk) Call(ctx context.Context, c *api.Command, req api.Request, res api.Result, s api.IO) error {
	err := d.Caller.Call(ctx, c, req, res, s)
	if probed, ok := res.(*api.FilesProbeResult); ok {
		probed.FoldsCase = true
	}
	return err
}

func TestCopyToADiskThatIgnoresCase(t *testing.T) {
	dir, handlers := t.TempDir(), api.Handlers{}
	r := newRig(t)
	New(datadir.Dir(t.TempDir()), "id", r, foldingDisk{handlers}).Register(handlers)
	r.must(errors.Join(os.MkdirAll(dir+"/a/x", 0o700), os.MkdirAll(dir+"/b/X", 0o700)))
	r.must(errors.Join(os.WriteFile(dir+"/a/x/README", nil, 0o600), os.WriteFile(dir+"/b/X/readme", nil, 0o600)))
	_, err := api.WorkspaceCopy.Call(t.Context(), handlers, &api.CopyRequest{Paths: []string{dir + "/a/x", dir + "/b/X", dir + "/to"}, Recursive: true})
	r.refused(err, api.CodeRefused)
	if _, missing := os.Stat(dir + "/to"); missing == nil || !strings.Contains(err.Error(), "a/x/README") || !strings.Contains(err.Error(), "b/X/readme") {
		t.Errorf("it began the copy, or did not name both: %v", err)
	}
}
