package keeper

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"net"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"panemesh/api"
	"panemesh/api/datadir"
)

const (
	// An empty keeper waits firstCall for whoever started it, and later linger for another.
	firstCall = 10 * time.Second
	linger    = 300 * time.Millisecond
	// chores is how often the keeper looks for its directory and retries a full disk.
	chores = 2 * time.Second
)

type server struct {
	dir  datadir.Dir
	log  *slog.Logger
	stop context.CancelFunc
	// children asks for a look at which programs have exited; idle, at whether anything is left.
	children chan os.Signal
	idle     *time.Timer
	workers  sync.WaitGroup

	// spawning is held from a log's creation until its terminal is listed.
	spawning sync.Mutex
	draining bool

	mu sync.Mutex
	// terminals also has those that ended while the disk was full.
	terminals map[string]*terminal
	callers   int
	leaving   bool
}

// Serve is the keeper. It returns when it has no terminal and no caller. It
// ends its terminals and returns when ctx ends, on SIGTERM or SIGINT, on
// Shutdown, and when the data directory is deleted.
func Serve(ctx context.Context, dir datadir.Dir, log *slog.Logger) error {
	if err := dir.Create(); err != nil {
		return err
	}
	lock, err := dir.Claim(datadir.Keeper)
	if err != nil {
		return err
	}
	defer lock.Close()

	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	s := &server{
		dir: dir, log: log, stop: stop, children: make(chan os.Signal, 1),
		idle: time.NewTimer(firstCall), terminals: map[string]*terminal{},
	}
	// Programs inherit the signals that our starter ignored, but not those that we catch.
	signal.Notify(s.children, syscall.SIGCHLD, syscall.SIGHUP, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	defer signal.Stop(s.children)

	listener, err := dir.Listen(datadir.Keeper)
	if err != nil {
		return err
	}
	log.Info("keeper started", "pid", os.Getpid(), "protocol", Protocol)
	serving, hangUp := context.WithCancel(context.Background())
	s.workers.Go(func() { s.accept(serving, listener) })
	s.workers.Go(func() { s.reap(serving) })

	s.await(ctx, lock)
	_, err = s.endAll("the keeper was stopped")
	s.flush()
	listener.Close()
	hangUp()
	s.workers.Wait()
	log.Info("keeper stopped")
	return err
}

// await returns when it is time to go.
func (s *server) await(ctx context.Context, lock *os.File) {
	tick := time.NewTicker(chores)
	defer tick.Stop()
	ours, _ := lock.Stat()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.idle.C:
			s.mu.Lock()
			leaving := s.callers == 0 && len(s.terminals) == 0
			s.leaving = leaving
			s.mu.Unlock()
			if leaving {
				return
			}
		case <-tick.C:
			if now, err := os.Stat(lock.Name()); errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, ours) {
				s.log.Warn("the data directory was deleted")
				return
			}
			s.flush()
		}
	}
}

func (s *server) accept(ctx context.Context, listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.log.Warn("cannot accept a caller", "err", err)
			time.Sleep(100 * time.Millisecond) // Descriptors may come free.
			continue
		}
		s.workers.Go(func() {
			defer conn.Close()
			if s.count(+1) {
				s.converse(ctx, conn)
			}
			s.count(-1)
		})
	}
}

// count notes that a caller came or went, and reports whether the keeper stays.
func (s *server) count(callers int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.callers += callers; s.callers == 0 && len(s.terminals) == 0 {
		s.idle.Reset(linger)
	}
	return !s.leaving
}

func (s *server) all() []*terminal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.terminals))
}

func (s *server) running() []*terminal {
	return slices.DeleteFunc(s.all(), func(t *terminal) bool { return t.reaped.Load() })
}

func (s *server) listed(id string) *terminal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.terminals[id]
}

// find returns nil only for a terminal that is not being started either.
func (s *server) find(id string) *terminal {
	if t := s.listed(id); t != nil {
		return t
	}
	s.spawning.Lock()
	defer s.spawning.Unlock()
	return s.listed(id)
}

func (s *server) forget(t *terminal) {
	s.mu.Lock()
	if s.terminals[t.id] == t {
		delete(s.terminals, t.id)
	}
	s.mu.Unlock()
	s.count(0)
}

// flush retries the disk, and lets go of ended terminals that are safe on it.
func (s *server) flush() {
	for _, t := range s.all() {
		select {
		case <-t.done:
			if t.log.flush() {
				s.forget(t)
			}
		default:
			t.log.flush()
		}
	}
}

func (s *server) spawn(req request) (Info, error) {
	info := Info{ID: req.ID}
	path, err := logDir(s.dir, req.ID)
	if err = errors.Join(err, checkSize(req.Cols, req.Rows)); err != nil {
		return info, err
	}
	s.spawning.Lock()
	defer s.spawning.Unlock()
	if t := s.listed(req.ID); t != nil {
		if !t.reaped.Load() {
			info.PID = t.pid
		}
		return info, nil
	}
	if s.draining {
		return info, api.Errorf(api.CodeRefused, "the keeper is stopping").WithNext("try again")
	}
	t := &terminal{id: req.ID, cols: req.Cols, rows: req.Rows, done: make(chan struct{}), turn: make(chan struct{}, 1)}
	if t.log, err = createLog(path, t.cols, t.rows, s.log); errors.Is(err, fs.ErrExist) {
		return info, nil
	} else if err != nil {
		return info, err
	}
	if err := t.start(req); err != nil {
		t.log.closeFile()
		os.RemoveAll(path)
		return info, err
	}
	for _, o := range t.outputs {
		t.workers.Go(func() { t.pump(o) })
	}
	if leader, alive := lookUp(t.pid); alive {
		s.remember(t, []identity{leader.identity})
	}
	s.mu.Lock()
	s.terminals[t.id] = t
	s.mu.Unlock()
	// It may have exited before it was listed.
	select {
	case s.children <- syscall.SIGCHLD:
	default:
	}
	info.PID = t.pid
	return info, nil
}

func (s *server) reap(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.children:
		}
		for _, t := range s.running() {
			var status syscall.WaitStatus
			if pid, _ := syscall.Wait4(t.pid, &status, syscall.WNOHANG, nil); pid == t.pid {
				t.reaped.Store(true)
				s.workers.Go(func() { s.bury(t, status) })
			}
		}
	}
}

func (s *server) bury(t *terminal, status syscall.WaitStatus) {
	t.finish(status)
	survivors := s.newTree()
	survivors.sessions[t.pid] = true
	if table, err := processTable(); err == nil {
		s.remember(t, survivors.members(table))
	}
	if t.log.flush() {
		s.forget(t)
	}
	close(t.done)
}

func (s *server) remember(t *terminal, processes []identity) {
	if err := remember(t.log.dir, processes); err != nil {
		s.log.Warn("cannot note the terminal's processes", "terminal", t.id, "err", err)
	}
}

func (s *server) newTree() *tree { return newTree(s.dir.Holder(datadir.Daemon)) }

// end ends the terminals and the rest of the tree, and waits for the exits to be logged.
func (s *server) end(terminals []*terminal, all *tree, reason string) error {
	for _, t := range terminals {
		if !t.reaped.Load() {
			t.reason.CompareAndSwap(nil, &reason)
			all.sessions[t.pid] = true
		} else {
			<-t.done
			all.recall(t.log.dir)
		}
	}
	if err := all.end(); err != nil {
		return err
	}
	for _, t := range terminals {
		<-t.done
	}
	return nil
}

func (s *server) kill(id, reason string) error {
	if t := s.find(id); t != nil {
		return s.end([]*terminal{t}, s.newTree(), reason)
	}
	path, err := logDir(s.dir, id)
	if err != nil {
		return err
	}
	survivors := s.newTree()
	survivors.recall(path)
	return survivors.end()
}

// endAll ends every terminal for good, and returns those that were running.
func (s *server) endAll(reason string) ([]Info, error) {
	s.spawning.Lock()
	s.draining = true
	s.spawning.Unlock()
	running := s.list()
	return running, s.end(s.all(), s.newTree(), reason)
}

func (s *server) list() (infos []Info) {
	for _, t := range s.running() {
		infos = append(infos, Info{ID: t.id, PID: t.pid})
	}
	return infos
}

func (s *server) remove(id string) error {
	path, err := logDir(s.dir, id)
	if err != nil {
		return err
	}
	if t := s.find(id); t != nil {
		if !t.reaped.Load() {
			return api.Errorf(api.CodeConflict, "terminal %s is still running", id).WithNext("end it first")
		}
		<-t.done
		s.forget(t)
	}
	return os.RemoveAll(path)
}
