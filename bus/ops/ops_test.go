package ops

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"panemesh/api"
	"panemesh/internal/datadir"
	"panemesh/internal/durable"
)

type request struct {
	api.Common
	api.Preview
	Text string `json:"text"`
}

type result struct {
	api.Outcome
	Run int `json:"run"`
}

var (
	resumable = &api.Command{Name: "make", Effect: api.Resumable}
	once      = &api.Command{Name: "type", Effect: api.Once}
)

// daemon counts effects. Its Store is opened anew for each call, as after a restart.
type daemon struct {
	dir  datadir.Dir
	runs int
}

func newDaemon(t *testing.T) *daemon { return &daemon{dir: datadir.Dir(t.TempDir())} }

func ask(id, text string) *request { return &request{Common: api.Common{OpID: id}, Text: text} }

func (d *daemon) do(cmd *api.Command, req *request, end func() error) (int, error) {
	var res result
	err := Open(d.dir).Do(context.Background(), cmd, req, &res, func() error {
		d.runs++
		res.Run = d.runs
		return end()
	})
	return res.Run, err
}

func succeed() error { return nil }

func (d *daemon) want(t *testing.T, cmd *api.Command, req *request, run int) {
	t.Helper()
	if got, err := d.do(cmd, req, succeed); err != nil || got != run {
		t.Fatalf("got the answer of run %d (%v), want %d", got, err, run)
	}
}

func (d *daemon) wantRefusal(t *testing.T, cmd *api.Command, req *request, code api.Code) {
	t.Helper()
	if run, err := d.do(cmd, req, succeed); !api.Is(err, code) || run != 0 {
		t.Fatalf("got run %d and %v, want %s", run, err, code)
	}
}

func TestRetryRepeatsTheAnswer(t *testing.T) {
	d := newDaemon(t)
	d.want(t, once, ask("../id", "secret"), 1)
	elsewhere := ask("../id", "secret")
	elsewhere.Machine, elsewhere.From.Dir = "devbox", "/tmp"
	d.want(t, once, elsewhere, 1)
	d.wantRefusal(t, once, ask("../id", "other"), api.CodeConflict)
	d.wantRefusal(t, resumable, ask("../id", "secret"), api.CodeConflict)

	files, _ := filepath.Glob(d.dir.Join("ops", "*"))
	if data, _ := os.ReadFile(files[0]); len(files) != 1 || bytes.Contains(data, []byte("secret")) {
		t.Errorf("files %q hold %s", files, data)
	}
	Open(d.dir).Expire(time.Now().Add(Kept - time.Hour))
	d.want(t, once, ask("../id", "secret"), 1)
	Open(d.dir).Expire(time.Now().Add(Kept + time.Hour))
	d.want(t, once, ask("../id", "secret"), 2)
}

func TestWhatIsNotRemembered(t *testing.T) {
	d := newDaemon(t)
	d.want(t, once, ask("", "a"), 1)
	d.want(t, once, ask("", "a"), 2)
	dry := ask("id", "a")
	dry.DryRun = true
	d.want(t, once, dry, 3)
	failure := errors.New("no")
	if _, err := d.do(once, ask("id", "a"), func() error { return failure }); !errors.Is(err, failure) {
		t.Fatal(err)
	}
	d.want(t, once, ask("id", "corrected"), 5)
}

func TestRetryAfterACrash(t *testing.T) {
	d := newDaemon(t)
	for _, cmd := range []*api.Command{once, resumable} {
		func() {
			defer func() { _ = recover() }()
			_, _ = d.do(cmd, ask(cmd.Name, "a"), func() error { panic("killed") })
		}()
	}
	d.wantRefusal(t, once, ask(once.Name, "a"), api.CodeOutcomeUnknown)
	d.want(t, resumable, ask(resumable.Name, "a"), 3)
	d.want(t, resumable, ask(resumable.Name, "a"), 3)
}

func TestRetryAfterAPowerCutHasEmptiedTheFile(t *testing.T) {
	d := newDaemon(t)
	for _, cmd := range []*api.Command{once, resumable} {
		if err := durable.WriteFile(Open(d.dir).files.Path(digest([]byte(cmd.Name))), nil); err != nil {
			t.Fatal(err)
		}
	}
	d.wantRefusal(t, once, ask(once.Name, "a"), api.CodeOutcomeUnknown)
	d.want(t, resumable, ask(resumable.Name, "a"), 1)
	d.want(t, resumable, ask(resumable.Name, "a"), 1)
}

func TestConcurrentCallsWaitForTheFirst(t *testing.T) {
	store := Open(datadir.Dir(t.TempDir()))
	synctest.Test(t, func(t *testing.T) {
		runs, finish := 0, make(chan struct{})
		call := func(ctx context.Context) (res result, err error) {
			err = store.Do(ctx, once, ask("id", "a"), &res, func() error {
				runs++
				res.Run = runs
				<-finish
				return nil
			})
			return res, err
		}
		var calls sync.WaitGroup
		for range 5 {
			calls.Go(func() {
				if res, err := call(t.Context()); err != nil || res.Run != 1 {
					t.Errorf("got run %d, %v", res.Run, err)
				}
			})
		}
		synctest.Wait()
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := call(impatient); !api.Is(err, api.CodeOutcomeUnknown) {
			t.Errorf("a caller that gave up got %v", err)
		}
		close(finish)
		calls.Wait()
	})
}

func TestACutCommandDoesNotRunAgain(t *testing.T) {
	d := newDaemon(t)
	interruptible := &api.Command{Name: "ask", Effect: api.OnceIfAsked, Interruptible: true}
	for _, cmd := range []*api.Command{once, resumable, interruptible} {
		ctx, stop := context.WithCancel(t.Context())
		err := Open(d.dir).Do(ctx, cmd, ask(cmd.Name, "a"), new(result), func() error {
			stop()
			return ctx.Err()
		})
		if api.Is(err, api.CodeOutcomeUnknown) != (cmd == once) {
			t.Errorf("a cut %s failed with %v", cmd.Name, err)
		}
	}
	d.wantRefusal(t, once, ask(once.Name, "a"), api.CodeOutcomeUnknown)
	d.want(t, resumable, ask(resumable.Name, "a"), 1)
	d.want(t, interruptible, ask(interruptible.Name, "a"), 2)

	// One that is cut before it begins has done nothing.
	ctx, stop := context.WithCancel(t.Context())
	stop()
	if err := Open(d.dir).Do(ctx, once, ask("late", "a"), new(result), ctx.Err); !errors.Is(err, context.Canceled) {
		t.Errorf("a command that came too late failed with %v", err)
	}
	d.want(t, once, ask("late", "a"), 3)
}
