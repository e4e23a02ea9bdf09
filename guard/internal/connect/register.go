package connect

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agents/guard/internal/disk"
	"agents/guard/internal/formats"
	"agents/internal/jsonedit"
	"agents/internal/shellwords"
)

// Command is what an agent runs for each call.
func Command(program string, agent formats.Agent) []string {
	return []string{program, "guard", "hook", "--agent", agent.Name}
}

type hookGroup struct {
	Matcher string        `json:"matcher"`
	Hooks   []hookCommand `json:"hooks"`
}

type hookCommand struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int    `json:"timeout"`
}

func groupFor(program string, agent formats.Agent) hookGroup {
	return hookGroup{agent.Matcher, []hookCommand{{"command", shellwords.Join(Command(program, agent)...), agent.Timeout}}}
}

// commandOf returns the guard's command in a group of hooks, or "".
func commandOf(group *jsonedit.Value) string {
	for _, hook := range group.Get("hooks").List() {
		if command := hook.Get("command").Text(); strings.Contains(command, " guard hook --agent ") {
			return command
		}
	}
	return ""
}

// isOurs leaves alone a group that the user has put hooks of their own in.
func isOurs(group *jsonedit.Value) bool {
	return commandOf(group) != "" && len(group.Get("hooks").List()) == 1
}

func (p *plan) register(ctx context.Context, agent formats.Agent) error {
	path := disk.Real().Resolve(filepath.Join(p.Top, agent.File))
	if !p.own(ctx, path) {
		p.Notes = append(p.Notes, fmt.Sprintf("%s is tracked, so it was not edited and %s is not connected; to connect it, add a hook there that runs: agents guard hook --agent %s",
			agent.File, agent.Name, agent.Name))
		return nil
	}
	current, err := read(path)
	if err != nil {
		return err
	}
	if isMuse(agent) {
		p.put(path, p.Top, current, manifest(p.Program, agent))
		return nil
	}
	group := groupFor(p.Program, agent)
	if registered(orEmpty(current), agent) == group.Hooks[0].Command {
		return nil
	}
	next, err := jsonedit.Remove(orEmpty(current), agent.List, isOurs)
	if err == nil {
		next, err = jsonedit.Append(next, agent.List, group)
	}
	if err != nil {
		return unreadable(path, err)
	}
	p.put(path, p.Top, current, next).List = agent.List
	return nil
}

// registered returns the guard's command in an agent's settings, or "".
func registered(settings string, agent formats.Agent) string {
	root, _ := jsonedit.Parse(settings)
	for _, group := range root.Get(agent.List...).List() {
		if command := commandOf(group); command != "" {
			return command
		}
	}
	return ""
}

// ByHand returns the content of an agent's file that registers the hook and nothing else.
func ByHand(agent formats.Agent) string {
	if isMuse(agent) {
		return strings.TrimSpace(manifestFor(Command("agents", agent), agent))
	}
	var settings any = []hookGroup{groupFor("agents", agent)}
	for _, key := range slices.Backward(agent.List) {
		settings = map[string]any{key: settings}
	}
	block, _ := json.MarshalIndent(settings, "", "  ") // plain values always encode
	return string(block)
}
