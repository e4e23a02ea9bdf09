package rules

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agents/allowlist"
	"agents/guard/internal/argv"
	"agents/guard/internal/call"
	"agents/guard/internal/disk"
	"agents/guard/internal/formats"
	"agents/threads"
)

// SettingsFile is the guard's settings for one repository, at the top of the user's clone.
// ConnectDir, in the repository's git directory, holds what `connect` keeps.
const (
	SettingsFile = ".agents-guard.json"
	ConnectDir   = "agents-guard"
)

const askTheUser = "Leave the guard as it is. If it is in the way, tell the user, who can change it from their own terminal."

func (j *judge) hookProtection() {
	for _, t := range j.targets {
		name, what := j.disabling(t)
		if what == "" && !j.TextOnly {
			name, what = "files", j.guarded(t)
		}
		if what != "" {
			j.add(Finding{Rule: HookProtection + "/" + name, Path: t.shown(), Excerpt: j.call.Script, Fix: Fix{Summary: askTheUser},
				Summary: fmt.Sprintf("Changing %s would %s.", t.shown(), what)})
		}
	}
	for _, c := range j.call.Commands {
		if name, what := evasion(c); name != "" {
			fix := askTheUser
			if name == "no-verify" {
				fix = "Run it with the hooks, and mend what they report."
			}
			j.refuse(HookProtection+"/"+name, c, what, fix)
		}
	}
}

// guarded says what a change would do to a file that the guard relies on, or "".
func (j *judge) guarded(t target) string {
	// Both ends of a link count: settings are often links into a folder of dotfiles.
	for _, path := range slices.Compact([]string{t.real, j.Disk.ResolveParent(t.Path)}) {
		// A folder counts when it is removed or replaced, not when something is put in it.
		loc, _ := j.checkout(path)
		whole := (t.Op == call.Delete || t.From != "" || t.Link || t.Tree) && path != loc.Top && path != j.Root
		rewrites := t.Op != call.Modify || len(t.Edits) > 0 // a formatter run over every file changes no meaning
		for _, file := range j.guardFiles(path) {
			if disk.Within(path, file) || whole && path == filepath.Dir(file) || rewrites && j.globHits(path, file) {
				if filepath.Base(file) == FileName {
					return "loosen the project's rules, which are in force"
				}
				return "alter the guard's own set-up"
			}
		}
	}
	return ""
}

// globHits reports whether a pattern that the shell reader could not expand, as from find, reaches file.
func (j *judge) globHits(pattern, file string) bool {
	return strings.Contains(pattern, "**/") && len(pattern) < 4096 && doublestar.MatchUnvalidated(pattern, file) && j.Disk.Exists(file)
}

// guardFiles lists the guard's files and folders for the checkout that holds path.
func (j *judge) guardFiles(path string) []string {
	var files []string
	if own := j.Own; own.State != "" {
		files = append(files, own.ConfigFile(), own.Config+"/never_send.txt", own.State+"/guard", own.State+"/launchers",
			own.State+"/guard.db", own.State+"/guard.db-wal")
	}
	loc, ok := j.checkout(path)
	if !ok && j.Root == "" {
		return files
	} else if !ok {
		loc.Top = j.Root
	}
	for _, agent := range formats.Agents() {
		files = append(files, loc.Top+"/"+agent.File)
	}
	files = append(files, loc.Top+"/"+formats.MuseBundle, loc.Top+"/"+SettingsFile)
	if j.RulesLocked {
		files = append(files, loc.Top+"/"+FileName)
	}
	if !ok {
		return files
	}
	files = append(files, loc.CommonDir+"/hooks/pre-commit", loc.CommonDir+"/"+ConnectDir)
	if rest, inside := strings.CutPrefix(path, loc.CommonDir+"/worktrees/"); inside {
		name, _, _ := strings.Cut(rest, "/")
		if mark := loc.CommonDir + "/worktrees/" + name + "/" + threads.MarkName; j.Disk.Exists(mark) {
			files = append(files, mark)
		}
	}
	if path == loc.Top+"/.git" && j.Disk.Exists(loc.GitDir+"/"+threads.MarkName) {
		files = append(files, path) // it leads to the mark
	}
	if filepath.Base(path) == "pre-commit" { // wherever core.hooksPath put it
		if script, _ := j.Disk.Read(path); strings.Contains(script, "# "+ConnectDir) {
			files = append(files, path)
		}
	}
	return files
}

// disabling reads what a change writes into settings that are not the guard's own.
func (j *judge) disabling(t target) (name, what string) {
	dir, base := filepath.Base(filepath.Dir(t.real)), filepath.Base(t.real)
	claude := dir == ".claude" && strings.HasPrefix(base, "settings") || base == "managed-settings.json" || base == ".claude.json"
	gitConfig := base == ".gitconfig" || strings.HasPrefix(base, "config") && (strings.Contains(t.real, "/.git/") || dir == "git")
	if t.Op == call.Delete || !claude && !gitConfig {
		return "", ""
	}
	added := []string{t.Text}
	for _, edit := range t.Edits {
		if added = append(added, edit.New); claude && len(t.Edits) < 100 {
			if before := j.before(t); !disablesHooks(before) {
				added = append(added, strings.Replace(before, edit.Old, edit.New, 1))
			}
		}
	}
	if !call.Known(t.Text) || t.Text == "" && len(t.Edits) == 0 { // as by jq: the command is all there is to read
		added = append(added, j.call.Script)
	}
	for _, text := range added {
		if claude && disablesHooks(text) && (t.Before == nil || !disablesHooks(*t.Before)) {
			return "disable-hooks", "turn every hook off, the guard among them"
		}
		if gitConfig && strings.Contains(strings.ToLower(text), "hookspath") {
			return "hooks-path", "point git away from its pre-commit hook"
		}
	}
	return "", ""
}

func disablesHooks(text string) bool {
	for _, after := range strings.Split(text, "disableAllHooks")[1:] {
		if strings.HasPrefix(strings.ToLower(strings.TrimLeft(after, "\"'\\]:= \t\r\n")), "true") {
			return true
		}
	}
	return false
}

// evasion names the rule that a command breaks by going round the guard, and says how.
func evasion(c call.Command) (name, what string) {
	switch c.Name {
	case "git":
		return gitEvasion(c)
	case "agents":
		verb, _ := allowlist.Find(c.Args...)
		a := argv.Parse(c.Args, "--mode")
		if !a.Has("-h --help") && (argv.In(strings.TrimPrefix(verb.Name, "guard "), "disconnect promote demote push-rules") ||
			verb.Name == "guard connect" && (a.Value("--mode") == Observe || a.Has("--endpoint"))) {
			return "guard-verbs", "changes what the guard enforces, which is a person's decision"
		}
	case "claude":
		if disablesHooks(strings.Join(argv.Parse(c.Args, "--settings").Values("--settings"), " ")) {
			return "disable-hooks", "starts an agent with every hook off"
		}
	case "muse":
		if a := argv.Parse(c.Args, "--scope"); a.Operand(0) == "plugins" && argv.In(a.Operand(1), "remove disable uninstall") && a.Operand(2) == formats.MusePlugin {
			return "disable-hooks", "takes the guard out of Muse"
		}
	}
	return "", ""
}

func gitEvasion(c call.Command) (name, what string) {
	g := argv.ParseGit(c)
	_, redirected := g.Setting("core.hookspath")
	hooked := argv.In(g.Sub, "commit merge push pull rebase am cherry-pick revert")
	namesKey := strings.EqualFold(g.Operand(0), "core.hooksPath") || argv.In(g.Operand(0), "set unset") && strings.EqualFold(g.Operand(1), "core.hooksPath")
	switch {
	case hooked && g.Has("--no-verify") || argv.In(g.Sub, "commit am") && g.Has("-n") || hooked && c.Env["HUSKY"] == "0":
		return "no-verify", "skips git's hooks, the guard's among them"
	case g.Sub == "commit" && c.Env["AGENTS_GUARD_MODE"] == Observe:
		return "no-verify", "tells the guard's pre-commit hook only to watch"
	case redirected && g.Sub != "" || g.Sub == "config" && namesKey && !g.ReadsOnly():
		return "hooks-path", "points git away from its hooks, the guard's among them"
	case g.Sub == "stash" && g.Has("-a --all") && !g.ReadsOnly():
		return "files", "takes ignored files away, the guard's own among them"
	}
	return "", ""
}
