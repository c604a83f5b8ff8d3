package commits

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"panemesh/api"
	"panemesh/internal/datadir"
)

// SendFile writes a file on a machine, and returns its size.
func (s *Service) SendFile(ctx context.Context, machine, path string, in io.Reader, sent *atomic.Int64) (int64, error) {
	req := new(api.WriteRequest)
	req.Machine = machine
	req.Path = path
	res, err := api.WorkspaceWrite.Open(ctx, s.Caller, req, api.IO{In: in})
	if err != nil {
		return 0, Harmless(err)
	}
	sent.Add(res.Bytes)
	return res.Bytes, nil
}

// SendConversation puts an agent's conversation, unless that is nil, at a path in a machine's inbox, and its companions beside that.
func (s *Service) SendConversation(ctx context.Context, machine, inbox string, agent api.Launch, conversation io.Reader, sent *atomic.Int64) error {
	sending, ctx := errgroup.WithContext(ctx)
	sending.SetLimit(8)
	send := func(path string, in io.Reader) error {
		_, err := s.SendFile(ctx, machine, path, in, sent)
		return err
	}
	if conversation != nil {
		sending.Go(func() error { return send(inbox, conversation) })
	}
	for i, name := range agent.Belongings.Companions {
		sending.Go(func() error {
			f, err := datadir.Open(filepath.Join(api.CompanionFolder(agent.Transcript), name))
			if os.IsNotExist(err) {
				return nil
			}
			if err != nil {
				return err
			}
			defer f.Close()
			return send(api.CompanionName(inbox, i), f)
		})
	}
	return sending.Wait()
}
