//go:build unix

package shell

import (
	"context"
	"os/exec"
	"syscall"
)

func newProcess(ctx context.Context, line string) *exec.Cmd {
	process := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
	return process
}

// Group returns a command whose descendants [StopGroup] can reach.
func Group(name string, args ...string) *exec.Cmd {
	process := exec.Command(name, args...)
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return process
}

// StopGroup asks a started command and its descendants to exit, or forces them.
func StopGroup(process *exec.Cmd, force bool) {
	signal := syscall.SIGTERM
	if force {
		signal = syscall.SIGKILL
	}
	_ = syscall.Kill(-process.Process.Pid, signal) // they may be gone
}
