package proc

import (
	"os/exec"
	"syscall"
)

// InOwnSession keeps a command that has not started from our terminal and its signals. If the command has a context,
// a cancel kills its whole process group.
func InOwnSession(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if cmd.Cancel != nil {
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	}
}
