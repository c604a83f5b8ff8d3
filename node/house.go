package node

import (
	"context"
	"errors"
	"os"
	osexec "os/exec"
	"path/filepath"
	"time"

	"panemesh/api"
	"panemesh/internal/datadir"
	"panemesh/internal/durable"
	"panemesh/internal/pathform"
)

// keepHouse does the daemon's periodic work.
func (n *Node) keepHouse(ctx context.Context) {
	n.reserve.Refill()
	n.login.Env(ctx)
	var expiredAt time.Time
	var memory memoryTrimmer
	for {
		if time.Since(expiredAt) > time.Hour {
			expiredAt = time.Now()
			n.ops.Expire(expiredAt)
			n.files.Expire(expiredAt)
		}
		n.trimLog()
		select {
		case <-ctx.Done():
			return
		case <-time.After(5 * time.Second):
		}
		if n.deserted() {
			return
		}
		n.reserve.Refill()
		memory.look()
	}
}

// deserted stops a daemon whose data directory has been deleted, since nobody could reach it to do so.
func (n *Node) deserted() bool {
	gone := n.claim.Deserted()
	if gone {
		n.log.Warn("the data directory is gone")
		n.stop()
	}
	return gone
}

// trimLog moves a large log aside. It is copied, because the daemon's standard error stays on the file.
func (n *Node) trimLog() {
	const largest = 8 << 20
	path := n.dir.Log(datadir.Daemon)
	if info, err := os.Stat(path); err != nil || info.Size() < largest {
		return
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = durable.WriteFile(path+".1", data)
	}
	if err = errors.Join(err, os.Truncate(path, 0)); err != nil {
		n.log.Warn("trimming the log", "error", err)
	}
}

// linkCLI puts the runpane that goes with this daemon where panels and hooks find it.
func (n *Node) linkCLI() {
	link := n.dir.Join("bin", "runpane")
	cli, err := osexec.LookPath(filepath.Join(filepath.Dir(n.program), "runpane"))
	if err != nil {
		if cli, err = osexec.LookPath("runpane"); err == nil {
			cli, err = filepath.EvalSymlinks(cli)
		}
	}
	if err == nil && cli != link {
		err = errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), durable.Symlink(cli, link))
	}
	if err != nil {
		n.log.Warn("panels will not find runpane, and agents will have no hooks", "error", err)
	}
}

// describeHost is what peers are told of this machine.
func (n *Node) describeHost() api.MachineInfo {
	host := pathform.Local()
	info := api.MachineInfo{OS: host.OS, HomeDir: host.Home, IsWSL: host.WSL, Shell: n.login.Shell(), WSLDistros: []string{}, Version: api.Version}
	info.Hostname, _ = os.Hostname() // What the system will not say is left empty.
	if host.Distro != "" {
		info.WSLDistros = []string{host.Distro}
	}
	return info
}
