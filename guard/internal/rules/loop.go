package rules

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"agents/allowlist"
	"agents/guard/internal/argv"
	"agents/guard/internal/call"
	"agents/internal/shellwords"
)

// LoopRule is the one rule of the loop family.
const LoopRule = Loop + "/identical-calls"

const (
	loopLength = 3
	// recentCalls is how many calls may run side by side and still each be known on its second arrival.
	recentCalls = 16
)

// History is what is remembered of one session.
type History struct {
	Last   string // the fingerprint of the last call that counted
	Run    int    // how often in a row
	Halted bool
	Recent []string // "id fingerprint" of the latest calls
	// Told is the team service's refusal of Last, for when that call arrives by a second registration.
	Told *Finding `json:",omitempty"`
}

// Fingerprint is the same for calls that do the same, whatever their description says.
func Fingerprint(c call.Call) string {
	h := sha256.New()
	write := func(parts ...string) {
		for _, part := range parts {
			fmt.Fprint(h, len(part), ":")
			for ; part != ""; part = part[min(len(part), 16<<10):] { // in pieces, or a large text is copied whole
				_, _ = io.WriteString(h, part[:min(len(part), 16<<10)])
			}
		}
	}
	if write(c.Tool, c.Dir, strings.TrimSpace(c.Script)); c.Script == "" {
		for _, change := range c.Changes {
			write(change.Path, change.Text)
			for _, edit := range change.Edits {
				write(edit.Old, edit.New)
			}
		}
	}
	return hex.EncodeToString(h.Sum(nil)[:12])
}

// Arrive notes a call, and reports whether it has been here already: by another
// registration of the hook, or as the shell call that it is part of.
func (h *History) Arrive(c call.Call, fingerprint string) (again bool) {
	if c.ID == "" {
		return false
	}
	key := Safe(c.ID) + " " + fingerprint
	if slices.ContainsFunc(h.Recent, func(seen string) bool { return seen == key || c.Parent != "" && strings.HasPrefix(seen, c.Parent+" ") }) {
		return true
	}
	h.Recent = append(h.Recent[max(0, len(h.Recent)-recentCalls+1):], key)
	return false
}

// Count enters a call that no other rule refused, and reports whether the loop
// rule fires on it. Where that rule refuses, the session is halted.
func (h *History) Count(c call.Call, fingerprint string, refuses bool) bool {
	if OnlyLooks(c) {
		return false
	}
	if h.Last != fingerprint {
		h.Last, h.Run = fingerprint, 0
	}
	h.Run++
	h.Halted = refuses && h.Run >= loopLength
	return h.Halted || h.Run == loopLength // while it observes, one flag for one loop
}

// LoopFinding is the finding for the call that completes a loop, and for each call of a halted session.
func LoopFinding(c call.Call) Finding {
	f := Finding{Rule: LoopRule, Excerpt: Safe(c.Script), Summary: "This session made the same call three times in a row, which halts it.",
		Fix: Fix{Summary: "Stop, and tell the user what is stuck; they can let you go on with: agents guard release " + shellwords.Join(Safe(c.Session))}}
	if c.Script == "" && len(c.Changes) > 0 {
		f.Excerpt = Safe(c.Tool + " " + c.Changes[0].Path)
	}
	return f
}

// OnlyLooks reports whether a call only reads or waits, which may be done any number of times.
func OnlyLooks(c call.Call) bool {
	return len(c.Changes) == 0 && !slices.ContainsFunc(c.Commands, func(c call.Command) bool { return !looks(c) })
}

func looks(c call.Command) bool {
	a := argv.Parse(c.Args, "-X -R -n -L -S --request --method --repo --namespace")
	switch c.Name {
	case "git":
		return argv.ParseGit(c).ReadsOnly()
	case "agents":
		verb, _ := allowlist.Find(c.Args...)
		return verb.Class == allowlist.Reads || verb.Name == "inbox drain" || verb.Name == "tick" && !a.Has(verb.AuthorityFlag)
	case "gh", "glab":
		return argv.In(a.Operand(1), "view list status checks watch diff") || a.Operand(0) == "api" && !a.Has("-X -f -F --method --field --raw-field --input")
	case "curl", "wget":
		return !a.Has("-d -F -T --data --data-raw --data-binary --json --form --post-data") && !argv.In(a.Value("-X --request"), "POST PUT PATCH DELETE")
	case "docker", "podman", "kubectl", "systemctl":
		return slices.ContainsFunc(a.Operands[:min(len(a.Operands), 2)], func(verb string) bool {
			return argv.In(verb, "ps logs inspect images get describe wait status is-active stats top")
		})
	case "tmux":
		return tmuxLooks(a.Operand(0))
	case "kill":
		return a.Has("-0")
	}
	// Those of these that can also write have shown that as a change.
	return argv.In(c.Name, "cat head tail less more ls tree find fd grep egrep fgrep rg ag wc diff cmp stat file du df pwd echo printf date "+
		"sleep wait true false : test [ which type whoami id uname hostname printenv ps pgrep pidof top free uptime lsof ss netstat nc ping jobs "+
		"sed awk cut sort uniq tr jq yq nl column basename dirname realpath readlink seq xxd od sha256sum md5sum man journalctl pg_isready "+
		"break continue exit get-content get-childitem select-string start-sleep test-path")
}
