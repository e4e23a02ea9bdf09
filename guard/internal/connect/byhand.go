package connect

import (
	"encoding/json"
	"slices"
	"strings"

	"agents/guard/internal/formats"
	"agents/internal/shellwords"
)

// ByHand returns the content of an agent's file that registers the hook and nothing else.
func ByHand(agent formats.Agent) string {
	if isMuse(agent) {
		return strings.TrimSpace(manifestFor(Command("agents", agent), agent))
	}
	var settings any = []hookGroup{{agent.Matcher, []hookCommand{{"command", shellwords.Join(Command("agents", agent)...), agent.Timeout}}}}
	for _, key := range slices.Backward(agent.List) {
		settings = map[string]any{key: settings}
	}
	block, _ := json.MarshalIndent(settings, "", "  ") // plain values always encode
	return string(block)
}
