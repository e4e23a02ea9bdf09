// Package engines knows each coding agent: how it starts, and what its hooks, records and screens mean.
// What it cannot read, it reports as unread.
package engines

import (
	"cmp"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"agents/internal/config"
	"agents/internal/fault"
	"agents/internal/text"
	"agents/threads"
)

// The kinds of engine. One from config.toml that names no kind is Custom.
const (
	Claude = "claude"
	Codex  = "codex"
	Gemini = "gemini"
	Muse   = "muse"
	Shell  = "shell"
	Custom = "custom"
)

// Agents lists the built-in coding agents, in the order of preference.
func Agents() []string { return []string{Claude, Codex, Gemini, Muse} }

// Names lists every engine that a proposal may name.
func Names(cfg config.Config) []string {
	names := append(Agents(), Shell)
	for _, name := range slices.Sorted(maps.Keys(cfg.Engines)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Default is the first engine that is installed.
func Default(cfg config.Config) string {
	for _, name := range Names(cfg) {
		if e, err := Resolve(cfg, threads.Spec{Engine: name}); err == nil && name != Shell && CheckInstalled(e) == nil {
			return name
		}
	}
	return Shell
}

// Resolve joins a thread's choices with config.toml's into what `go` pins.
func Resolve(cfg config.Config, spec threads.Spec) (threads.Engine, error) {
	e := threads.Engine{Name: spec.Engine, Engine: cfg.Engines[spec.Engine], Unattended: spec.Unattended}
	if !slices.Contains(Names(cfg), e.Name) {
		return e, fault.New(fault.InvalidInput, "there is no engine %q", e.Name).WithFix("%s", text.Suggest(e.Name, Names(cfg)))
	}
	if e.Kind == "" && (e.Name == Shell || slices.Contains(Agents(), e.Name)) {
		e.Kind = e.Name
	}
	e.Model = cmp.Or(spec.Model, e.Model)
	e.Args = slices.Concat(e.Args, spec.EngineArgs)
	switch {
	case e.Kind == Shell && strings.TrimSpace(spec.Command) == "":
		return e, fault.New(fault.InvalidInput, "the shell engine needs a command").WithFix(`add "command", or name another engine`)
	case e.Kind == Shell:
		e.Command = []string{"sh", "-c", spec.Command, "sh"}
	case e.Kind == "" && len(e.Command) == 0:
		return e, fault.New(fault.InvalidInput, "engine %q in config.toml has no command", e.Name).
			WithFix(`add command = ["program", "{prompt}"] under [engines.%s]`, e.Name)
	case e.Kind == "":
		e.Kind = Custom
	case !slices.Contains(Agents(), e.Kind):
		return e, fault.New(fault.InvalidInput, "engine %q in config.toml has the unknown kind %q", e.Name, e.Kind).
			WithFix("%s", text.Suggest(e.Kind, Agents()))
	case len(e.Command) == 0:
		e.Command = []string{e.Kind}
	}
	if _, err := compilePatterns(e); err != nil {
		return e, err
	}
	_, err := StallAfter(e)
	return e, err
}

// StallAfter is how long a turn may be silent before its lead is told.
func StallAfter(e threads.Engine) (time.Duration, error) {
	limit, err := time.ParseDuration(cmp.Or(e.StallAfter, "15m"))
	if err != nil || limit <= 0 {
		return 0, fault.New(fault.InvalidInput, "stall_after of engine %q in config.toml is %q", e.Name, e.StallAfter).
			WithFix(`write a duration such as "15m"`)
	}
	return limit, nil
}

// CheckInstalled refuses an engine whose program is not on this machine's PATH.
func CheckInstalled(e threads.Engine) error {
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
