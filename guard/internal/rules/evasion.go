package rules

import (
	"path/filepath"
	"slices"
	"strings"

	"agents/allowlist"
	"agents/guard/internal/argv"
	"agents/guard/internal/call"
	"agents/guard/internal/formats"
)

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
	unread := !call.Known(t.Text) || t.Text == "" && len(t.Edits) == 0 // as by jq: the command line is all there is to read
	switch {
	case claude && (unread && j.lineDisables() || slices.ContainsFunc(added, disablesHooks)) && (t.Before == nil || !disablesHooks(*t.Before)):
		return "disable-hooks", "turn every hook off, the guard among them"
	case gitConfig && (unread && j.lineRedirects() || slices.ContainsFunc(added, namesHooksPath)):
		return "hooks-path", "point git away from its pre-commit hook"
	}
	return "", ""
}

func namesHooksPath(text string) bool { return strings.Contains(strings.ToLower(text), "hookspath") }

func disablesHooks(text string) bool {
	for _, after := range strings.Split(text, "disableAllHooks")[1:] {
		if strings.HasPrefix(strings.ToLower(strings.TrimLeft(after, "\"'\\]:= \t\r\n")), "true") {
			return true
		}
	}
	return false
}

// evasion names the rule that a command breaks by going round the guard, and says how.
func evasion(c command) (name, what string) {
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

func gitEvasion(c command) (name, what string) {
	g := c.git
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
