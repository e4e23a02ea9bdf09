package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"agents/internal/fault"
	"agents/internal/proc"
)

// isolation gives a sandbox its own users, processes and network, and no privilege even where root starts it.
func isolation() []string {
	return []string{"--unshare-all", "--cap-drop", "ALL", "--die-with-parent"}
}

// findBubblewrap returns the program's path, or the error that says how to get it.
func findBubblewrap() (string, error) {
	if runtime.GOOS != "linux" {
		return "", fault.New(fault.SandboxMissing, "the sandbox needs Linux").
			WithFix("open the thread on a Linux machine")
	}

	path, err := exec.LookPath("bwrap")
	if err != nil {
		return "", fault.New(fault.SandboxMissing, "the sandbox needs bubblewrap, and bwrap is not on the PATH").
			WithFix("install it: apt install bubblewrap, or dnf install bubblewrap")
	}
	return path, nil
}

// cannotStart explains what bubblewrap said when it gave up.
func cannotStart(said string) error {
	err := fault.New(fault.SandboxMissing, "bubblewrap cannot make a sandbox here: %s", strings.TrimSpace(said))

	restricted, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
	if bytes.HasPrefix(restricted, []byte("1")) {
		return err.WithFix("AppArmor keeps user namespaces from it: give /usr/bin/bwrap a profile with the rule `userns,`")
	}
	return err.WithFix("allow user namespaces: set user.max_user_namespaces above 0 with sysctl, " +
		"or start the container with a seccomp profile that permits them")
}

// Check returns nil if a sandbox can be made on this machine, and otherwise says why not and what to do.
func Check(ctx context.Context) error {
	bwrap, err := findBubblewrap()
	if err != nil {
		return err
	}

	args := append(isolation(), "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":")
	cmd := exec.CommandContext(ctx, bwrap, args...)
	proc.InOwnSession(cmd)
	said, err := cmd.CombinedOutput()
	if err != nil && ctx.Err() == nil {
		return cannotStart(string(said))
	}
	return err
}

// Confine changes a command that has not started, so that it runs in a sandbox of its own with no network, no
// terminal and no caches. It is for short commands: a Box is for those that build or serve.
func Confine(cmd *exec.Cmd, view View) error {
	bwrap, err := findBubblewrap()
	if err != nil {
		return err
	}

	view.Caches = nil
	mounts, err := view.arguments(cacheOwnOnly)
	if err != nil {
		return err
	}

	start := []string{"--chdir", cmp.Or(cmd.Dir, "/"), "--", cmd.Path}
	cmd.Args = slices.Concat([]string{bwrap}, isolation(), mounts, start, cmd.Args[1:])
	cmd.Path = bwrap

	// Until a sandbox is set up, its first process outlives a bubblewrap that is ended alone, and may wait for it for
	// ever. So no hangup may reach bubblewrap, and a cancel must kill both. This also takes the terminal away.
	proc.InOwnSession(cmd)
	return nil
}
