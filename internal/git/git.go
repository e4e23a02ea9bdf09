// Package git is the one door to git: the program for whatever writes, and in-process reads where they are safe.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"agents/internal/crash"
	"agents/internal/fault"
)

// Repo runs git in a clone or in one of its worktrees.
type Repo struct {
	Dir      string
	env      []string
	options  []string
	detached bool
	kept     bool
	confined *Confinement
}

// Confinement keeps git from harm where a repository's settings are not the user's own.
type Confinement struct {
	// Env takes the place of this process's environment.
	Env []string
	// Apply changes a command that is about to start.
	Apply func(*exec.Cmd) error
}

// At returns the repository that holds dir.
func At(dir string) Repo { return Repo{Dir: dir} }

// In returns the repository that holds another folder, under the same confinement and settings. It has none of the
// added variables, which may name this repository's files.
func (r Repo) In(dir string) Repo {
	r.Dir = dir
	r.env = nil
	return r
}

// Confined runs every call under a confinement.
func (r Repo) Confined(c *Confinement) Repo {
	r.confined = c
	return r
}

// WithoutHooks keeps git from running hooks, and the program that watches files for it.
func (r Repo) WithoutHooks() Repo {
	return r.WithConfig("core.hooksPath", os.DevNull).WithConfig("core.fsmonitor", "false")
}

// WithEnv adds variables to every call.
func (r Repo) WithEnv(env ...string) Repo {
	r.env = slices.Concat(r.env, env)
	return r
}

// WithConfig overrides a setting in every call.
func (r Repo) WithConfig(key, value string) Repo {
	r.options = slices.Concat(r.options, []string{"-c", key + "=" + value})
	return r
}

// Detached runs git in a session of its own: it has no terminal to prompt on, and outlives the hangup of ours.
func (r Repo) Detached() Repo {
	r.detached = true
	return r
}

// LeavingNothing ends whatever a hook has left running once git is done. It costs a process.
func (r Repo) LeavingNothing() Repo {
	r.kept = true
	return r
}

// Error is a call that git refused.
type Error struct {
	Args   []string
	Exit   int
	Stderr string
}

func (e *Error) Error() string {
	return fmt.Sprintf("git %s: %s", e.Args[0], e.Stderr)
}

// answeredNo tells the status 1, which git uses as an answer, from a real failure.
func answeredNo(err error) bool {
	var refused *Error
	return errors.As(err, &refused) && refused.Exit == 1
}

// Run returns git's output less its last newline.
func (r Repo) Run(ctx context.Context, args ...string) (string, error) {
	out, err := r.Pipe(ctx, nil, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// Pipe feeds git stdin and returns its exact output, also when it fails.
func (r Repo) Pipe(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	var stdout bytes.Buffer
	err := r.Stream(ctx, stdin, &stdout, args...)
	return stdout.String(), err
}

// Stream is Pipe for output that may be too large to hold.
func (r Repo) Stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", slices.Concat([]string{"-C", r.Dir}, r.options, args)...)
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	cmd.Stderr = &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: r.detached}

	// On SIGTERM git removes its lock files. A hook's background child may hold the pipes after git has ended.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second

	// Without optional locks a status of ours never takes index.lock from under a worker's commit.
	fixed := []string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C"}
	cmd.Env = slices.Concat(CleanEnv(os.Environ()), fixed, r.env)
	if r.confined != nil && cmd.Err == nil {
		cmd.Env = slices.Concat(r.confined.Env, fixed, r.env)
		if err := r.confined.Apply(cmd); err != nil {
			return err
		}
	}

	if r.kept {
		return runKept(ctx, cmd, args, &stderr)
	}

	err := cmd.Run()
	crash.Point()
	var exit *exec.ExitError
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case errors.Is(err, exec.ErrNotFound):
		return fault.New(fault.GitMissing, "git is not on the PATH").
			WithFix("install git: apt install git, or brew install git")
	case r.confined != nil && strings.HasPrefix(stderr.String(), "bwrap:"): // its status is no answer of git's
		return fmt.Errorf("git %s: %s", args[0], strings.TrimSpace(stderr.String()))
	case ctx.Err() == nil && errors.As(err, &exit):
		return &Error{Args: args, Exit: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	}
	return fmt.Errorf("git %s: %w", args[0], errors.Join(ctx.Err(), err))
}

// Fields runs a command that was given -z and splits its output.
func (r Repo) Fields(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.Pipe(ctx, nil, args...)
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 }), err
}

// CleanEnv drops the variables that, inside a git hook, would point git at another repository.
func CleanEnv(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		switch name, _, _ := strings.Cut(entry, "="); name {
		case "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
			"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH":
			return true
		}
		return false
	})
}

// Version returns the installed version, such as "2.39.5".
func Version(ctx context.Context) (string, error) {
	out, err := At("/").Run(ctx, "version")
	version, _, _ := strings.Cut(strings.TrimPrefix(out, "git version "), " ")
	return version, err
}
