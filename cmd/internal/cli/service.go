package cli

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"panemesh/api"
	"panemesh/cmd/internal/release"
)

func init() {
	driveInstall(api.DaemonRepair, (*installer).repair)
	driveInstall(api.DaemonUninstall, (*installer).uninstall)
	show(api.DaemonUninstall, func(p *page, _ *api.InstallResult) {
		p.line("There is no service now. Terminals and data are as they were.")
	})
}

func (in *installer) installService(ctx context.Context, program string, limit time.Duration) error {
	res := &in.res
	if !res.DryRun {
		if err := in.unit.Install(ctx, program); err != nil {
			return err
		}
		status, err := in.restartDaemon(ctx, in.unit, program, limit)
		if err != nil {
			return api.Errorf(api.CodeNoDaemon, "the service was written, but %v", err).WithNext("runpane daemon logs")
		}
		if res.Restarted, res.Version = true, status.Version; !status.Workspace.Enabled {
			res.NextCommand = "runpane workspace enable"
		}
	}
	if res.Service = new(in.unit.State(ctx)); res.DryRun {
		return nil
	}
	if !res.Service.Active {
		// The daemon that answers is a plain one, which stood in.
		return api.Errorf(api.CodeFailed, "the daemon runs, but not under %s: %v", res.Service.Manager, cmp.Or(in.unit.Start(ctx), errors.New("its service has ended"))).
			WithNext("runpane doctor")
	}
	if linger := res.Service.Linger; linger != nil && !*linger {
		res.Warnings = append(res.Warnings, "systemd will end the daemon and its terminals when you log out; run `sudo loginctl enable-linger $USER`")
	}
	return nil
}

// daemonAt returns the runpaned that a --pane-path stands for.
func daemonAt(path string) (string, error) {
	if path == "" {
		return release.Daemon()
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", api.Errorf(api.CodeNotFound, "there is no program %s", path)
	}
	if name := filepath.Base(resolved); name != "runpane" && name != "runpaned" {
		return "", api.Errorf(api.CodeInvalid, "%s is neither runpane nor runpaned", path)
	}
	return filepath.Abs(filepath.Join(filepath.Dir(resolved), "runpaned"))
}

func (in *installer) repair(ctx context.Context, req *api.DaemonRepairRequest) error {
	program, err := daemonAt(req.PanePath)
	if err != nil {
		return err
	}
	if in.res.Version, err = release.VersionOf(ctx, program); err != nil {
		return api.Errorf(api.CodeInvalid, "%s does not run, so nothing was changed: %v", program, err)
	}
	if in.res.BinDir = filepath.Dir(program); in.unit.Installed() {
		if err := in.unit.Usable(ctx); err != nil {
			return err
		}
		return in.installService(ctx, program, daemonStart)
	}
	if _, err := in.restartDaemon(ctx, in.unit, program, daemonStart); err != nil {
		return api.Errorf(api.CodeNoDaemon, "%v", err).WithNext("runpane daemon logs")
	}
	in.res.Restarted = true
	return nil
}

func (in *installer) uninstall(ctx context.Context, _ *api.Empty) (err error) {
	if in.unit.Installed() {
		err = in.unit.Remove(ctx)
	}
	in.res.Service = new(in.unit.State(ctx))
	return err
}
