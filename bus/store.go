package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"panemesh/api"
)

const (
	streamName = "journal"
	// maxAtomic is the most that the server takes in one atomic batch.
	maxAtomic = 1000
	// storeTimeout is generous, as giving up on a slow disk costs a refused change.
	storeTimeout = 30 * time.Second
	// healthEvery is how often the server is asked why a write has no answer yet.
	healthEvery = 200 * time.Millisecond

	headerCause    = "Panemesh-Cause"
	headerReason   = "Panemesh-Reason"
	headerPosition = "Panemesh-Position"
)

// errDamaged says that the store does not hold what was written to it.
var errDamaged = errors.New("the journal is damaged")

// errNoAck says that a write was neither answered nor refused, so it may yet be stored.
var errNoAck = errors.New("the store did not answer")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errDamaged, fmt.Sprintf(format, args...))
}

// store is the embedded JetStream server, with its one stream.
type store struct {
	server *server.Server
	log    *serverLog
	conn   *nats.Conn
	js     jetstream.JetStream
	// patience is the number of checks after which a write is given up. Unlike a
	// deadline, it does not run out while the process is stopped.
	patience int
}

func blockDir(dir string) string {
	return filepath.Join(dir, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams", streamName, "msgs")
}

func startStore(dir string, log *slog.Logger) (*store, error) {
	// Without its index the server verifies every checksum. With it, it trusts the
	// sequence numbers in a block, and one flipped bit makes it allocate without end.
	if err := os.Remove(filepath.Join(blockDir(dir), "index.db")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	srv, err := server.NewServer(&server.Options{
		ServerName: "panemesh",
		DontListen: true,
		NoSigs:     true,
		JetStream:  true,
		StoreDir:   dir,
		SyncAlways: true,
		// Left unset, the limit is the space free at the start, for good.
		JetStreamMaxStore:  1 << 50,
		JetStreamMaxMemory: 1 << 20,
	})
	if err != nil {
		return nil, err
	}
	s := &store{server: srv, log: &serverLog{log: log}, patience: int(storeTimeout / healthEvery)}
	srv.SetLogger(s.log, false, false)
	srv.Start()
	if !srv.JetStreamEnabled() {
		err = fmt.Errorf("the store did not start: %w", s.log.lastError())
	} else if s.conn, err = nats.Connect("", nats.InProcessServer(srv), nats.NoReconnect(), nats.Timeout(storeTimeout),
		// Every append and read subscribes, and the default queue takes half a megabyte.
		nats.SyncQueueLen(2*maxAtomic)); err == nil {
		s.js, err = jetstream.New(s.conn, jetstream.WithDefaultTimeout(storeTimeout))
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *store) close() {
	if s.conn != nil {
		s.conn.Close()
	}
	s.server.Shutdown()
	s.server.WaitForShutdown()
}

// create makes the stream. Its description is a spare copy of the machine's id.
func (s *store) create(machineID string, first uint64) error {
	_, err := s.js.CreateStream(context.Background(), jetstream.StreamConfig{
		Name:               streamName,
		Description:        machineID,
		Subjects:           []string{"j.>"},
		FirstSeq:           first,
		AllowDirect:        true,
		AllowAtomicPublish: true,
		// The least allowed. No entry has a message id, yet each start reads this span again to find them.
		Duplicates: 100 * time.Millisecond,
	})
	return err
}

func (s *store) info() (*jetstream.StreamInfo, error) {
	stream, err := s.js.Stream(context.Background(), streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, damaged("its stream is missing")
	}
	if err != nil {
		return nil, err
	}
	return stream.CachedInfo(), nil
}

func (s *store) purge(before uint64) error {
	stream, err := s.js.Stream(context.Background(), streamName)
	if err != nil {
		return err
	}
	return stream.Purge(context.Background(), jetstream.WithPurgeSequence(before))
}

// append stores up to maxAtomic entries, all or none, and returns the number of the last.
func (s *store) append(entries []*Entry) (uint64, error) {
	inbox, err := s.conn.SubscribeSync(nats.NewInbox())
	if err != nil {
		return 0, err
	}
	defer func() { _ = inbox.Unsubscribe() }()
	batch := api.NewToken()
	for i, e := range entries {
		msg, last := encode(e), i == len(entries)-1
		// A batch costs six syncs, and a plain message one.
		if len(entries) > 1 {
			msg.Header.Set(server.JSBatchId, batch)
			msg.Header.Set(server.JSBatchSeq, strconv.Itoa(i+1))
			if last {
				msg.Header.Set(server.JSBatchCommit, "1")
			}
		}
		if last {
			msg.Reply = inbox.Subject
		}
		if err := s.conn.PublishMsg(msg); err != nil {
			return 0, err
		}
	}
	return s.awaitAck(inbox)
}

// awaitAck also watches the server's health, since it never answers a write
// that the disk refused.
func (s *store) awaitAck(inbox *nats.Subscription) (uint64, error) {
	for range s.patience {
		reply, err := inbox.NextMsg(healthEvery)
		if errors.Is(err, nats.ErrTimeout) {
			if err := unfit(s.server); err != nil {
				return 0, err
			}
			continue
		}
		if err != nil {
			return 0, errors.Join(err, s.log.lastError())
		}
		var ack server.JSPubAckResponse
		if err := json.Unmarshal(reply.Data, &ack); err != nil {
			return 0, err
		}
		if ack.Error != nil {
			return 0, ack.Error
		}
		return ack.Sequence, nil
	}
	return 0, errors.Join(errNoAck, s.log.lastError())
}

// unfit says why a server cannot store. Its health check also fails, with another
// status, whenever a busy machine lets one millisecond pass in the wrong place.
func unfit(srv *server.Server) error {
	if health := srv.Healthz(nil); health.StatusCode == http.StatusServiceUnavailable {
		return errors.New(health.Error)
	}
	return nil
}

// fetch returns the messages that a direct get finds. Unlike a consumer, it
// keeps no state and cannot wait for a message that was lost.
func (s *store) fetch(req server.JSApiMsgGetRequest) ([]*nats.Msg, error) {
	inbox, err := s.conn.SubscribeSync(nats.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = inbox.Unsubscribe() }()
	req.MaxBytes = 2 << 20
	body, err := json.Marshal(req)
	if err != nil {
		return nil, err
	}
	if err := s.conn.PublishRequest(fmt.Sprintf(server.JSDirectMsgGetT, streamName), inbox.Subject, body); err != nil {
		return nil, err
	}
	var found []*nats.Msg
	for {
		msg, err := inbox.NextMsg(storeTimeout)
		if err != nil {
			return nil, fmt.Errorf("reading the journal: %w", err)
		}
		switch status := msg.Header.Get("Status"); status {
		case "":
			found = append(found, msg)
		case "204", "404":
			return found, nil
		default:
			return nil, fmt.Errorf("reading the journal: status %s, %s", status, msg.Header.Get("Description"))
		}
	}
}

// read returns at least the first of the entries numbered from..to, with none left out.
func (s *store) read(from, to uint64) ([]*Entry, error) {
	found, err := s.fetch(server.JSApiMsgGetRequest{Seq: from, Batch: int(min(to-from+1, maxAtomic))})
	if err != nil {
		return nil, err
	}
	var entries []*Entry
	for i, msg := range found {
		e, err := decode(msg)
		if err != nil || e.Gen != from+uint64(i) {
			break
		}
		entries = append(entries, e)
	}
	if len(entries) == 0 {
		return nil, damaged("entry %d is missing or unreadable", from)
	}
	return entries, nil
}

// firstSince returns the first entry stored at or after a time, or 0.
func (s *store) firstSince(t time.Time) (uint64, error) {
	found, err := s.fetch(server.JSApiMsgGetRequest{StartTime: &t, NextFor: "j.>", Batch: 1})
	if len(found) == 0 {
		return 0, err
	}
	return sequence(found[0]), nil
}

func sequence(msg *nats.Msg) uint64 {
	seq, _ := strconv.ParseUint(msg.Header.Get(server.JSSequence), 10, 64)
	return seq
}

func encode(e *Entry) *nats.Msg {
	msg := nats.NewMsg(e.subject())
	msg.Data = e.raw
	if e.Cause != Live {
		msg.Header.Set(headerCause, string(e.Cause))
	}
	if e.Reason != "" {
		msg.Header.Set(headerReason, e.Reason)
	}
	if e.position != (api.Position{}) {
		position, _ := json.Marshal(e.position) // Strings and a number cannot fail.
		msg.Header.Set(headerPosition, string(position))
	}
	return msg
}

func decode(msg *nats.Msg) (*Entry, error) {
	e, err := parseEntry(msg.Data, Cause(msg.Header.Get(headerCause)))
	e.Gen, e.Reason = sequence(msg), msg.Header.Get(headerReason)
	if err == nil {
		e.Stored, err = time.Parse(time.RFC3339Nano, msg.Header.Get(server.JSTimeStamp))
	}
	if position := msg.Header.Get(headerPosition); err == nil && position != "" {
		err = json.Unmarshal([]byte(position), &e.position)
	}
	return e, err
}

// serverLog passes on the server's complaints and remembers the last, which is
// the only place where it says why it failed.
type serverLog struct {
	log  *slog.Logger
	last atomic.Pointer[error]
}

func (l *serverLog) lastError() error {
	if err := l.last.Load(); err != nil {
		return *err
	}
	return errors.New("no reason was given")
}

func (l *serverLog) Errorf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	l.last.Store(&err)
	l.log.Warn("journal store", "error", err)
}

func (l *serverLog) Fatalf(format string, args ...any) { l.Errorf(format, args...) }
func (l *serverLog) Warnf(format string, args ...any) {
	l.log.Debug("journal store", "warning", fmt.Sprintf(format, args...))
}
func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}
