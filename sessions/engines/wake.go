package engines

import (
	"agents/allowlist"
	"agents/internal/shellwords"
)

// WakeVerb is the hidden verb that a Claude Code lead's wake hook runs.
const WakeVerb = "_wake"

// wakeSeconds is how long the wake hook may wait: just under the longest timer that JavaScript has.
const wakeSeconds = 24 * 24 * 60 * 60

// LeadSettings are all of Claude Code's settings that a lead needs: its allow-list and its wake hook.
type LeadSettings struct {
	allowlist.ClaudeSettings
	Hooks hookTable `json:"hooks"`
}

// ClaudeLeadSettings returns them. program is agents itself, by a path that outlasts an upgrade.
func ClaudeLeadSettings(program string) LeadSettings {
	settings := LeadSettings{ClaudeSettings: allowlist.ClaudeLead(), Hooks: hookTable{}}
	settings.Hooks.addWake(program)
	return settings
}

// addWake starts a waiter with each turn as well as after it, since a turn that a person interrupts fires no Stop.
func (t hookTable) addWake(program string) {
	waiter := hookCommand{Type: "command", Command: shellwords.Join(program, WakeVerb), Timeout: wakeSeconds, Rewake: true}
	for _, event := range []string{"SessionStart", "UserPromptSubmit", "Stop"} {
		t[event] = append(t[event], hookGroup{Hooks: []hookCommand{waiter}})
	}
}
