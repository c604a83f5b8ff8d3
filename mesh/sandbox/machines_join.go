package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"panemesh/api"
)

// Join starts the daemons of installed machines and logs them in, as a user
// would. It returns when those of one user all see each other.
func (t *Tailnet) Join(ctx context.Context, machines []*Machine) error {
	err := each(machines, func(m *Machine) error {
		key := []string{"TS_AUTHKEY=" + t.AuthKey(m.Identity)}
		var status api.DaemonStatusResult
		// The daemon is started first, so that it does not inherit the key.
		if err := m.ask(ctx, nil, &status, "daemon", "start"); err != nil {
			return err
		}
		if err := m.writeWrapper(status.MachineID); err != nil {
			return err
		}
		return m.ask(ctx, key, new(api.WorkspaceStatusResult), "workspace", "enable", "--hostname", m.Name, "--control-url", t.ControlURL())
	})
	if err != nil {
		return err
	}
	return each(machines, func(m *Machine) error { return m.awaitPeers(ctx, machines) })
}

func (m *Machine) awaitPeers(ctx context.Context, machines []*Machine) error {
	missing := "its peers"
	for pause := 10 * time.Millisecond; ctx.Err() == nil; pause = min(pause*3/2, 500*time.Millisecond) {
		var list api.WorkspaceListResult
		if err := m.ask(ctx, nil, &list, "workspace", "list"); ctx.Err() != nil {
			break
		} else if err != nil {
			return err
		}
		i := slices.IndexFunc(machines, func(peer *Machine) bool { return peer != m && !m.sees(peer, list.Machines) })
		if i < 0 {
			return nil
		}
		missing = machines[i].Name
		time.Sleep(pause)
	}
	return fmt.Errorf("%s does not see %s: %w", m.Name, missing, ctx.Err())
}

// sees asks no more of a stranger's machine than that the tailnet lists it.
func (m *Machine) sees(peer *Machine, listed []api.Machine) bool {
	stranger := peer.Identity != m.Identity || strings.HasPrefix(m.Identity, "tag:")
	return slices.ContainsFunc(listed, func(row api.Machine) bool { return row.Name == peer.Name && (row.Joined || stranger) })
}

func (m *Machine) ask(ctx context.Context, env []string, result any, args ...string) error {
	var stderr bytes.Buffer
	cmd := m.Command(ctx, append(args, "--json")...)
	cmd.Env, cmd.Stderr = append(cmd.Env, env...), &stderr
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, result)
	}
	var failure api.Failure
	if json.Unmarshal(out, &failure) == nil && failure.Error != nil {
		err = failure.Error
	}
	if err != nil {
		return fmt.Errorf("%s: runpane %s: %w %s", m.Name, strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}
