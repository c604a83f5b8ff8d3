package cli

import (
	"cmp"
	"context"
	"os"
	"strconv"
	"strings"
	"syscall"

	"panemesh/api"
	"panemesh/cmd/internal/release"
)

func init() {
	drive(api.MCP, func(_ context.Context, s *session, req *api.MCPRequest) error {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		program, err := release.Daemon()
		if err != nil {
			return err
		}
		return syscall.Exec(program, []string{
			program, "mcp", "--cli", self, "--pane-dir", string(s.dir), "--machine", req.Machine,
			"--toolsets", cmp.Or(strings.Join(req.Toolsets, ","), "core"), "--read-only=" + strconv.FormatBool(req.ReadOnly),
		}, os.Environ())
	})
}
