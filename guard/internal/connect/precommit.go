package connect

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agents/guard/internal/argv"
	"agents/guard/internal/disk"
	"agents/guard/internal/rules"
	"agents/internal/git"
	"agents/internal/shellwords"
)

const (
	shebang = "#!/bin/sh\n"
	marker  = " # " + rules.ConnectDir + "\n"
)

// guardLine lets commits through once the program is uninstalled.
func (p *plan) guardLine() string {
	program := shellwords.Join(p.Program)
	return fmt.Sprintf("if [ -x %s ]; then %s guard pre-commit --text-output </dev/null || exit $?; fi%s", program, program, marker)
}

// chain runs the hook that was moved aside, if it was one that git ran.
func chain(aside string) string {
	hook := `"$(dirname "$0")"/` + shellwords.Join(filepath.Base(aside))
	return fmt.Sprintf("if [ -x %s ]; then exec %s \"$@\"; fi\n", hook, hook)
}

// preCommit adds a line to the pre-commit hook, or goes in front of one that is not ours to edit.
func (p *plan) preCommit(ctx context.Context) error {
	dir, err := git.At(p.Top).Run(ctx, "rev-parse", "--git-path", "hooks")
	if err != nil {
		return err
	}
	dir = disk.Real().Resolve(disk.Join(p.Top, dir))
	path, folder := filepath.Join(dir, "pre-commit"), p.Top
	if disk.Within(dir, p.CommonDir) {
		folder = ""
	}
	shared := !disk.Within(dir, p.Top) && !disk.Within(dir, p.CommonDir)
	if shared || dir == p.forwardDir() || !p.own(ctx, path) {
		return p.forward()
	}
	current, err := read(path)
	if err != nil {
		return err
	}
	info, missing := os.Lstat(path)
	line, script := p.guardLine(), orEmpty(current)
	var e *edit
	switch {
	case strings.Contains(script, line):
		return nil
	case missing != nil:
		e = p.put(path, folder, nil, shebang+line)
		e.Mode = 0o755
	case info.Mode().IsRegular() && info.Mode()&0o100 != 0 && isShell(script):
		lines := slices.DeleteFunc(slices.Collect(strings.Lines(script)), func(l string) bool { return strings.HasSuffix(l, marker) })
		e = p.put(path, folder, current, strings.Join(slices.Insert(lines, 1, line), ""))
	default:
		aside := path + ".before-agents"
		p.own(ctx, aside)
		e = p.put(path, folder, nil, shebang+line+chain(aside))
		e.Mode, e.Aside = 0o755, aside
	}
	e.Lines = append(e.Lines, line)
	return nil
}

func isShell(script string) bool {
	first, _, whole := strings.Cut(script, "\n")
	return whole && strings.HasPrefix(first, "#!") && !strings.HasSuffix(first, "\r") &&
		slices.ContainsFunc(strings.Fields(first), func(word string) bool { return argv.In(filepath.Base(word), "sh bash dash zsh ksh") })
}

func (p *plan) forwardDir() string { return filepath.Join(p.CommonDir, rules.ConnectDir, "hooks") }

// forwarder runs the hook of its own name from wherever git would have looked but for us.
const forwarder = `theirs=$(git config --type=path --get-all core.hooksPath | grep -v '/` + rules.ConnectDir + `/hooks$' | tail -n 1)
hook=${theirs:-$(git rev-parse --git-common-dir)/hooks}/${0##*/}
if [ -x "$hook" ]; then exec "$hook" "$@"; fi
`

// forward serves a hooks folder that is tracked, or shared with other repositories. The
// repository's configuration includes a file of ours, which points git at hooks that pass each call on.
func (p *plan) forward() error {
	dir := p.forwardDir()
	files := [][2]string{{filepath.Join(filepath.Dir(dir), "config"),
		"[core]\n\thooksPath = \"" + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(dir) + "\"\n"}}
	for name := range strings.FieldsSeq(`pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit applypatch-msg pre-applypatch
		post-applypatch pre-rebase post-checkout post-merge pre-push post-rewrite pre-auto-gc sendemail-validate
		reference-transaction post-index-change pre-receive update post-receive post-update`) {
		script := shebang + forwarder
		if name == "pre-commit" {
			script = shebang + p.guardLine() + forwarder
		}
		files = append(files, [2]string{filepath.Join(dir, name), script})
	}
	config := filepath.Join(p.CommonDir, "config")
	current, err := read(config)
	if include := "[include]\n\tpath = " + rules.ConnectDir + "/config\n"; !strings.Contains(orEmpty(current), include) {
		p.appendLines(config, current, include)
	}
	for _, file := range files {
		current, _ := read(file[0]) // ours, and written afresh if it cannot be read
		p.put(file[0], "", current, file[1]).Mode = 0o755
	}
	p.Notes = append(p.Notes, "the hooks folder is tracked or shared, so it was not edited: git now runs "+dir+", which runs the guard and then your hooks")
	return err
}
