package connect

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agents/guard/internal/disk"
	"agents/guard/internal/formats"
	"agents/internal/config"
	"agents/internal/git"
	"agents/internal/jsonedit"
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
		commands := registered(settings, agent)
		if len(commands) == 0 && (!exists || !isMuse(agent)) {
			continue
		}
		agents = append(agents, agent.Name)
		why := ""
		switch program := programOf(append(commands, "")[0]); {
		case program != "" && !disk.Real().Exists(program):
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
