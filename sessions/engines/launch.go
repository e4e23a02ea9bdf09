package engines

import (
	"slices"
	"strings"

	"agents/internal/config"
	"agents/threads"
)

// maxPrompt is the longest brief that goes in an argument. Linux allows one 128 KiB.
const maxPrompt = 96 << 10

// Start is what an engine is started with.
type Start struct {
	Engine    threads.Engine
	Folder    threads.Folder
	Brief     string
	AllowList string
}

// Command returns the argument list that starts the engine with its brief as the first prompt.
func (s Start) Command() []string {
	e := s.Engine
	prompt := s.Brief
	if len(prompt) > maxPrompt {
		prompt = "Your brief is in " + s.Folder.Brief() + ". Read all of it, then do what it says."
	}
	argv := slices.Clone(e.Command)
	argv[0] = config.ExpandHome(argv[0])
	args := e.Args
	if e.Unattended {
		args = slices.Concat(args, e.UnattendedArgs)
	}
	switch e.Kind {
	case Shell:
		return append(argv, args...)
	case Custom:
		fill := strings.NewReplacer("{prompt}", prompt, "{brief_file}", s.Folder.Brief(), "{model}", e.Model)
		for i := range argv {
			argv[i] = fill.Replace(argv[i])
		}
		return append(argv, args...)
	}
	if e.Model != "" {
		argv = append(argv, "--model", e.Model)
	}
	if e.Kind == Gemini {
		return slices.Concat(argv, args, []string{"-i", prompt})
	}
	return slices.Concat(argv, args, []string{"--", prompt})
}

// LeadsOwn reports whether a variable ties a process to the engine session that the lead runs in.
func LeadsOwn(name string) bool {
	return slices.Contains([]string{
		"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SSE_PORT", "CLAUDE_PROJECT_DIR",
		"CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "GEMINI_CLI",
	}, name)
}
