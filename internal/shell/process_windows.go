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

// Group returns a command for [StopGroup].
func Group(name string, args ...string) *exec.Cmd { return exec.Command(name, args...) }

// StopGroup kills a started command, though not its descendants.
func StopGroup(process *exec.Cmd, _ bool) { _ = process.Process.Kill() }
