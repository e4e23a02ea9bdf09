package connect

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"agents/guard/internal/disk"
	"agents/guard/internal/formats"
	"agents/internal/config"
	"agents/internal/git"
	"agents/internal/jsonedit"
	"agents/internal/shellwords"
	"agents/internal/text"
)

// Installed returns the agents whose program is on PATH.
func Installed() []formats.Agent {
	return slices.DeleteFunc(formats.Agents(), func(a formats.Agent) bool {
		return !slices.ContainsFunc(a.Programs, func(program string) bool {
			_, err := exec.LookPath(program)
			return err == nil
		})
	})
}

// Inactive is an agent that has the hook but will not run it.
type Inactive struct {
	Agent string `json:"agent"`
	Why   string `json:"why"`
}

// Registered reads from a checkout's files which agents have the hook there.
func Registered(loc git.Location) (agents []string, inactive []Inactive) {
	for _, agent := range formats.Agents() {
		settings, exists := disk.Real().Read(filepath.Join(loc.Top, agent.File))
		command := registered(settings, agent)
		if command == "" && (!exists || !isMuse(agent)) {
			continue
		}
		agents = append(agents, agent.Name)
		why := ""
		program, _, _ := strings.Cut(command, " guard hook")
		switch program = strings.Trim(program, "'"); {
		case filepath.IsAbs(program) && !strings.Contains(program, "'") && !disk.Real().Exists(program):
			why = program + " is gone; run agents guard connect again"
		case agent.Name == "codex":
			why = codexWaitsFor(loc)
		case agent.Name == "claude-code" && strings.Contains(strings.Join(strings.Fields(settings), ""), `"disableAllHooks":true`):
			why = agent.File + " sets disableAllHooks"
		}
		if why != "" {
			inactive = append(inactive, Inactive{agent.Name, why})
		}
	}
	return agents, inactive
}

// codexWaitsFor says what Codex still needs from a person before it runs a project's hook.
func codexWaitsFor(loc git.Location) string {
	if _, err := os.Stat(filepath.Join(loc.Main(), ".codex/hooks.json")); err != nil {
		return "Codex reads hooks from the main checkout; connect " + loc.Main()
	}
	var trust struct {
		Projects map[string]struct {
			Level string `toml:"trust_level"`
		}
		Hooks struct {
			State map[string]struct {
				Hash string `toml:"trusted_hash"`
			}
		}
	}
	home := os.Getenv("CODEX_HOME")
	if home == "" {
		home = config.ExpandHome("~/.codex")
	}
	source, _ := disk.Real().Read(filepath.Join(home, "config.toml"))
	_ = toml.Unmarshal([]byte(source), &trust) // what cannot be read trusts nothing
	if trust.Projects[loc.Main()].Level != "trusted" {
		return "Codex does not trust this project yet; start codex here, trust it, and review the hook"
	}
	codex, _ := formats.Find("codex")
	settings, _ := disk.Real().Read(filepath.Join(loc.Main(), codex.File))
	root, _ := jsonedit.Parse(settings)
	ours := slices.IndexFunc(root.Get(codex.List...).List(), func(group *jsonedit.Value) bool { return commandOf(group) != "" })
	if trust.Hooks.State[fmt.Sprintf("%s/%s:pre_tool_use:%d:0", loc.Main(), codex.File, ours)].Hash == "" {
		return "Codex runs a hook only after a person's review; start codex here and review it"
	}
	return ""
}

func isMuse(a formats.Agent) bool { return a.Name == "muse" }

func museManifest() string {
	muse, _ := formats.Find("muse")
	return muse.File
}

func manifest(program string, muse formats.Agent) string {
	command := Command(program, muse)
	if home := os.Getenv("AGENTS_HOME"); home != "" { // Muse gives hooks none of the caller's environment
		command = append([]string{"/usr/bin/env", "AGENTS_HOME=" + home}, command...)
	}
	return manifestFor(command, muse)
}

func manifestFor(command []string, muse formats.Agent) string {
	list, _ := json.Marshal(command) // strings always encode
	return fmt.Sprintf(`{
  "schemaVersion": 1,
  "name": %q,
  "displayName": "agents guard",
  "version": "1.0.0",
  "description": "Checks each write and command before it runs.",
  "compat": {"source": "native", "manifestDir": ".muse-plugin"},
  "capabilities": {
    "skills": [], "commands": [], "mcpServers": [], "reminders": [],
    "hooks": [{"id": "guard", "event": "PreToolUse", "command": %s, "timeoutMs": %d}]
  }
}
`, formats.MusePlugin, list, muse.Timeout)
}

func installMuse(ctx context.Context, top string) []string {
	return musePlugins(ctx, top, "muse is not active", []string{"install", formats.MuseBundle, "--scope", "project"}, []string{"approve", formats.MusePlugin})
}

func removeMuse(ctx context.Context, top string) []string {
	return musePlugins(ctx, top, "Muse may still have the plugin", []string{"remove", formats.MusePlugin})
}

// musePlugins runs `muse plugins` with each of steps. If one fails, its note says what is left to run.
func musePlugins(ctx context.Context, top, otherwise string, steps ...[]string) []string {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for i, step := range steps {
		cmd := exec.CommandContext(ctx, "muse", append([]string{"plugins"}, step...)...)
		cmd.Dir, cmd.WaitDelay = top, time.Second
		if out, err := cmd.CombinedOutput(); err != nil {
			var left []string
			for _, step := range steps[i:] {
				left = append(left, "muse plugins "+shellwords.Join(step...))
			}
			cause := text.Clip(text.OneLine(err.Error()+" "+string(out)), 200)
			return []string{fmt.Sprintf("%s (%s); run: %s", otherwise, cause, strings.Join(left, " && "))}
		}
	}
	return nil
}
