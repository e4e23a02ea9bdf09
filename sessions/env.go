package sessions

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agents/internal/atomicfile"
	"agents/internal/build"
	"agents/internal/config"
	"agents/internal/git"
	"agents/sessions/engines"
	"agents/sessions/internal/watch"
	"agents/threads"
)

// paneVariables describe the terminal, so they come from the pane and not from the caller.
var paneVariables = []string{"TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES"}

// inheritable is a caller's environment less what belongs to the caller alone: its engine's session,
// its own run, its folder, and a git hook's repository.
func inheritable(env []string) []string {
	return slices.DeleteFunc(git.CleanEnv(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return engines.LeadsOwn(name) || slices.Contains([]string{
			runVariable, watch.FolderVariable, "AGENTS_COMMAND", "AGENTS_PROJECT", "AGENTS_THREAD", "AGENTS_BRIEF", "AGENTS_PORT", "PWD", "OLDPWD",
		}, name)
	})
}

// CommandEnv is what set-up, teardown and test commands get in a thread's worktree, and its engine too.
func CommandEnv(home config.Home, t *threads.Thread, callers []string) []string {
	if t.ID == LeadID {
		return append(inheritable(callers), "PWD="+t.Checkout.Path)
	}
	return append(inheritable(callers),
		"AGENTS_PROJECT="+string(t.Project),
		"AGENTS_THREAD="+string(t.ID),
		"AGENTS_BRIEF="+threads.FolderOf(home, t.Project, t.ID).Brief(),
		"AGENTS_PORT="+strconv.Itoa(t.Checkout.Port),
		"PWD="+t.Checkout.Path,
	)
}

// AdoptEnv gives a process in a pane of ours its caller's environment: the tmux server's own is as old as the server.
func AdoptEnv(home config.Home, run threads.Run, env []string) {
	var pane []string
	for _, name := range paneVariables {
		if value, ok := os.LookupEnv(name); ok {
			pane = append(pane, name+"="+value)
		}
	}
	os.Clearenv()
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); !slices.Contains(paneVariables, name) {
			_ = os.Setenv(name, value)
		}
	}
	pane = append(pane, "AGENTS_OUTPUT=json", runVariable+"="+run.Token)
	if os.Getenv("AGENTS_HOME") != "" { // the caller's may be relative to its own folder
		pane = append(pane, "AGENTS_HOME="+home.State)
	}
	if os.Getenv("AGENTS_TMUX_SOCKET") != "" {
		pane = append(pane, "AGENTS_TMUX_SOCKET="+run.Socket)
	}
	for _, entry := range pane {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value)
	}
}

// putOnPath sees that "agents" runs this program, by a link in dir, which holds nothing that could shadow another.
func putOnPath(self, dir string) error {
	if found, err := exec.LookPath("agents"); err == nil && build.SameFile(found, self) {
		return nil
	}
	link := filepath.Join(dir, "agents")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	_ = atomicfile.Remove(link)
	if err := os.Symlink(self, link); err != nil {
		return err
	}
	return os.Setenv("PATH", strings.TrimSuffix(dir+":"+os.Getenv("PATH"), ":"))
}
