package fsproxy

import (
	"io/fs"
	"sync"

	"panemesh/internal/durable"
)

// maxPending is how many bytes of whole files may wait for their names. The files that they replace take room until then.
const maxPending = 64 << 20

// pending is the files that one receiver has whole, but not yet in place. They get
// there together, because waiting for the disk takes longer than a small file does.
// Any goroutine may commit it.
type pending struct {
	mu     sync.Mutex
	batch  durable.Batch
	drafts []*draft
	bytes  int64
	// err is kept for the receiver, whoever has met it.
	err error
}

// add takes over a draft that is whole.
func (p *pending) add(d *draft, target string, mode fs.FileMode, size int64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := d.use(func() error {
		if err := d.file.Chmod(mode); err != nil {
			return err
		}
		d.ended = true
		d.waitsIn = p
		return nil
	})
	if err != nil {
		return err
	}
	p.batch.Add(d.file, target)
	p.drafts = append(p.drafts, d)
	p.bytes += size
	if p.bytes >= maxPending {
		p.commitLocked()
	}
	return p.err
}

// addFolder notes a folder in which a link or another folder has been made.
func (p *pending) addFolder(path string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.batch.AddFolder(path)
}

func (p *pending) commit() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.commitLocked()
	return p.err
}

func (p *pending) commitLocked() {
	if err := p.batch.Commit(); p.err == nil {
		p.err = err
	}
	for _, d := range p.drafts {
		d.owner.forget(d.file.Name())
		d.owner.release(d)
	}
	p.drafts = nil
	p.bytes = 0
}
