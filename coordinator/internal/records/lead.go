package records

import (
	"fmt"

	"agents/internal/proc"
	"agents/sessions/engines"
)

// Lead is a caller, by all that could be seen of it.
type Lead struct {
	// Session is its engine's own id for the conversation.
	Session string `json:"session,omitempty"`
	// Pane is a pane id, which means something only on Server.
	Pane   string `json:"pane,omitempty"`
	Server string `json:"server,omitempty"`
	// Process lives as long as it does. It is empty where a sandbox hides it.
	Process proc.ID `json:"process,omitzero"`
	// Codex is set for a lead that can be reached through `codex queue`.
	Codex engines.CodexSession `json:"codex,omitzero"`
}

// Is compares by the best sign that both have.
func (l Lead) Is(other Lead) bool {
	switch {
	case l.Session != "" && other.Session != "":
		return l.Session == other.Session
	case l.Pane != "" || other.Pane != "":
		return l.Pane == other.Pane && l.Server == other.Server
	}
	return l.Process == other.Process
}

// Live is false only for a lead that is known to have ended.
func (l Lead) Live() bool {
	if l.Process == (proc.ID{}) {
		return l != Lead{}
	}
	return l.Process.Alive()
}

// String says where to find it.
func (l Lead) String() string {
	switch {
	case l.Pane != "":
		return "pane " + l.Pane
	case l.Process.PID == 0 && l.Session != "":
		return "session " + l.Session
	}
	return fmt.Sprintf("pid %d", l.Process.PID)
}
