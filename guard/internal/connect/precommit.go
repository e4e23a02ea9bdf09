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

// preCommit adds a line to the pre-commit hook, or goes in front of one that is not ours to edit.
func (p *plan) preCommit(ctx context.Context) {
	dir, err := git.At(p.Top).Run(ctx, "rev-parse", "--git-path", "hooks")
	if err != nil {
		p.fail(err)
		return
	}
	dir = disk.Real().Resolve(disk.Join(p.Top, dir))
	path, folder := filepath.Join(dir, "pre-commit"), p.Top
	if disk.Within(dir, p.CommonDir) {
		folder = ""
	}
	info, missing := os.Lstat(path)
	script, _ := disk.Real().Read(path)
	shared := !disk.Within(dir, p.Top) && !disk.Within(dir, p.CommonDir)
	editable := missing != nil || info.Mode().IsRegular() && info.Mode()&0o100 != 0 && isShell(script)
	line := p.guardLine()
	switch {
	case shared || dir == p.forwardDir() || !editable || !p.own(ctx, path):
		p.forward()
	case missing != nil:
		e := p.put(path, folder, p.read(path), shebang+line)
		e.Mode, e.Lines = 0o755, []string{line}
	case !strings.Contains(script, line):
		first, rest, _ := strings.Cut(unguarded(script), "\n")
		e := p.put(path, folder, &script, first+"\n"+line+rest)
		e.Lines = append(e.Lines, line)
	}
}

// unguarded returns a hook without the guard's line, whichever program that names.
func unguarded(script string) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(script)), func(line string) bool { return strings.HasSuffix(line, marker) }), "")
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

// forward serves a hooks folder that is tracked or shared with other repositories, and a hook that is a link or no
// shell script. The repository's configuration includes a file of ours, which points git at hooks that pass each
// call on. The user's hooks stay where they are, since many go by their own name and folder.
func (p *plan) forward() {
	dir := p.forwardDir()
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	// The include holds only while the repository is here: elsewhere git would find no hooks at all, and not say so.
	include := ""
	for _, gitDirs := range []string{"", "/worktrees/"} {
		include += fmt.Sprintf("[includeIf \"gitdir:%s\"]\n\tpath = %s/config\n", quoted(asPattern(p.CommonDir)+gitDirs), rules.ConnectDir)
	}
	config := disk.Real().Resolve(filepath.Join(p.CommonDir, "config"))
	if current := p.read(config); !strings.Contains(orEmpty(current), include) {
		p.appendLines(config, current, include)
	}
	included := filepath.Join(filepath.Dir(dir), "config")
	p.put(included, "", p.read(included), "[core]\n\thooksPath = \""+quoted(dir)+"\"\n")
	for name := range strings.FieldsSeq(`pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit applypatch-msg pre-applypatch
		post-applypatch pre-rebase post-checkout post-merge pre-push post-rewrite pre-auto-gc sendemail-validate
		reference-transaction post-index-change pre-receive update post-receive post-update`) {
		path, lines := filepath.Join(dir, name), []string{forwarder}
		if name == "pre-commit" {
			lines = []string{p.guardLine(), forwarder}
		}
		current := p.read(path)
		if current != nil && unguarded(*current) != shebang+forwarder {
			p.Notes = append(p.Notes, path+" has been changed, so it was left as it is")
			continue
		}
		e := p.put(path, "", current, shebang+strings.Join(lines, ""))
		e.Mode, e.Lines = 0o755, append(e.Lines, lines...)
	}
	p.Notes = append(p.Notes, "your hooks are tracked, shared or no plain shell scripts, so they were not edited: git now runs "+dir+", which runs the guard and then your hooks")
}
