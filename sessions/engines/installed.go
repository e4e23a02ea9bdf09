package engines

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"agents/internal/build"
	"agents/internal/config"
	"agents/internal/fault"
	"agents/internal/proc"
	"agents/internal/text"
	"agents/threads"
)

// release is what is known of one coding agent's versions.
type release struct {
	// tested is the version that the tests run.
	tested string
	// needs are the words of its --help for what it is always started with.
	needs []string
	// npm is its package, where that is the quick way to its version.
	npm string
}

// How long an engine has to answer.
const (
	shortWait = 2 * time.Second  // when threads are waiting to be opened
	longWait  = 30 * time.Second // when it matters more to know
)

// newEnough holds the programs that this process has found new enough. A refusal is not kept, so an upgrade ends it.
var newEnough struct {
	sync.Mutex // threads that open side by side ask once
	programs   []string
}

// CheckInstalled refuses an engine whose program is not on this machine's PATH, or is too old to start: older than
// the tested version, and without one of our flags. A wrapper by another name is not asked, and one that does not
// say is given its chance.
func CheckInstalled(ctx context.Context, e threads.Engine) error {
	if err := checkOnPath(e); err != nil {
		return err
	}
	r := ForKind(e.Kind).release
	program := config.ExpandHome(e.Command[0])
	if r.tested == "" || filepath.Base(program) != e.Kind {
		return nil
	}

	newEnough.Lock()
	defer newEnough.Unlock()
	if slices.Contains(newEnough.programs, program) {
		return nil
	}

	if err := r.checkFlags(ctx, e); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil { // it was not heard out
		return err
	}
	newEnough.programs = append(newEnough.programs, program)
	return nil
}

// checkFlags refuses a program that is older than the tested version, and whose help lacks a flag that it will get.
func (r release) checkFlags(ctx context.Context, e threads.Engine) error {
	version, _ := r.version(ctx, e, shortWait)
	if !build.Older(version, r.tested) {
		return nil
	}

	help, _ := ask(ctx, e, "--help", longWait)
	for _, word := range r.needs {
		if strings.Contains(help, "--help") && !strings.Contains(help, word) {
			return fault.New(fault.EngineMissing, "%s %s is too old: its --help has no %q", e.Kind, version, word).
				WithFix("upgrade it to %s or newer, or choose another engine with --engine", r.tested)
		}
	}
	return nil
}

func checkOnPath(e threads.Engine) error {
	program := config.ExpandHome(e.Command[0])
	if strings.Contains(program, "/") && program[0] != '/' {
		return nil // it is in the worktree, which may not exist yet
	}
	if _, err := exec.LookPath(program); err != nil {
		return fault.New(fault.EngineMissing, "engine %s needs %s, which is not on the PATH", e.Name, program).
			WithFix("install it, or choose another engine with --engine")
	}
	return nil
}

// Describe says, for `doctor`, how the installed version compares with the tested one.
func Describe(ctx context.Context, e threads.Engine) (string, error) {
	r := ForKind(e.Kind).release
	if r.tested == "" {
		return "installed", checkOnPath(e)
	}
	if err := checkOnPath(e); err != nil {
		return "", fmt.Errorf("%w; the tested version is %s", err, r.tested)
	}

	if err := ForKind(e.Kind).checkAccount(); err != nil {
		return "", err
	}

	version, err := r.version(ctx, e, longWait)
	if err != nil {
		return "", err
	}
	if version == r.tested {
		return version + ", the tested version", nil
	}
	if !build.Older(version, r.tested) {
		return fmt.Sprintf("%s; the tested version is %s, and what cannot be read shows as unknown or unconfirmed",
			cmp.Or(version, "installed"), r.tested), nil
	}

	if err := CheckInstalled(ctx, e); err != nil {
		return "", err
	}
	return "", fault.New(fault.EngineMissing, "%s %s is older than the tested %s, and may refuse our flags",
		e.Name, version, r.tested).WithFix("upgrade it")
}

// version is "" if the program's reply holds none.
func (r release) version(ctx context.Context, e threads.Engine, limit time.Duration) (string, error) {
	path, _ := exec.LookPath(config.ExpandHome(e.Command[0]))
	path, _ = filepath.EvalSymlinks(path)
	if r.npm != "" && path != "" { // node would take seconds to load it
		for _, up := range []string{"../..", ".."} {
			var manifest struct{ Name, Version string }
			raw, _ := os.ReadFile(filepath.Join(path, up, "package.json"))
			if err := json.Unmarshal(raw, &manifest); err == nil && manifest.Name == r.npm {
				return manifest.Version, nil
			}
		}
	}

	said, err := ask(ctx, e, "--version", limit)
	return regexp.MustCompile(`\d+(\.\d+)+`).FindString(said), err
}

// ask runs the engine with one flag, and ends all that it started if that outlasts the limit.
func ask(ctx context.Context, e threads.Engine, flag string, limit time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	cmd := exec.CommandContext(ctx, config.ExpandHome(e.Command[0]), append(slices.Clone(e.Command[1:]), flag)...)
	proc.InOwnSession(cmd)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err == nil {
		return string(out), nil
	}

	said := err.Error()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		said = text.Clip(text.OneLine(string(exit.Stderr)), 300)
	}
	return "", fault.New(fault.EngineMissing, "%s %s fails: %s", cmd.Args[0], flag, said).WithFix("install it again")
}
