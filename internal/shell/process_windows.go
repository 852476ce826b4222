package shell

import (
	"context"
	"os/exec"
	"syscall"
)

// Windows has no process group to kill, so only the shell itself is stopped.
func newProcess(ctx context.Context, line string) *exec.Cmd {
	process := exec.CommandContext(ctx, "cmd.exe")
	// cmd.exe does not parse quotes as package exec writes them.
	process.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + line + `"`}
	return process
}
