// Package sessions does on one machine whatever a thread needs done there: its worktree, its pane, its processes.
// It keeps no record of its own. Requests and replies are plain values, so that the machine may be another.
package sessions

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"agents/internal/config"
	"agents/internal/fault"
	"agents/internal/proc"
	"agents/sessions/internal/tmux"
	"agents/threads"
)

// Host is this machine.
type Host struct {
	Home  config.Home
	Early *EarlyPanes
}

func (h Host) folder(t *threads.Thread) threads.Folder {
	return threads.FolderOf(h.Home, t.Project, t.ID)
}

// DefaultSocket is the tmux server that new sessions go on.
func DefaultSocket() string { return tmux.DefaultSocket() }

// FindTmux returns the path of tmux, or the error that says how to install it.
func FindTmux() (string, error) { return tmux.Program() }

// TmuxVersion returns the installed version.
func TmuxVersion(ctx context.Context) (string, error) { return tmux.Version(ctx) }

// CheckSocket refuses a socket that cannot be used. One with no server yet will do.
func CheckSocket(ctx context.Context, socket string) error {
	_, err := listPanes(ctx, socket)
	return err
}

// listPanes takes a server that is known not to run for one with no panes.
func listPanes(ctx context.Context, socket string) ([]tmux.Pane, error) {
	panes, err := tmux.Server{Socket: socket}.Panes(ctx)
	if errors.Is(err, tmux.ErrNoServer) {
		return nil, nil
	}
	return panes, err
}

// findPane looks a run's pane up by its tag. A nil pane with no error is known to be gone.
func findPane(ctx context.Context, run threads.Run) (*tmux.Pane, error) {
	panes, err := listPanes(ctx, run.Socket)
	if err != nil {
		return nil, err
	}
	return paneOf(run, panes)
}

func paneOf(run threads.Run, panes []tmux.Pane) (*tmux.Pane, error) {
	if i := slices.IndexFunc(panes, func(p tmux.Pane) bool { return p.Tag == run.Token }); i >= 0 {
		return &panes[i], nil
	}
	// A cleaner of temporary files can delete the socket of a server that runs on.
	if p, ok := proc.Find(run.Launcher.PID); ok && p.ID == run.Launcher && p.OnTerminal {
		return nil, fault.New(fault.HostUnreachable,
			"its pane still runs, on a tmux server that is no longer behind %s", run.Socket).
			WithFix("have that server make its socket again: kill -USR1 %d", p.Parent)
	}
	return nil, nil
}

func family(run threads.Run) proc.Family {
	return proc.Family{Root: run.Launcher, Marker: threads.RunVariable + "=" + run.Token}
}

// pipe is where a run's launcher collects its request. It is there until the launcher has read it.
func pipe(folder threads.Folder, run threads.Run) string {
	return folder.File(fmt.Sprintf("launch-%s.pipe", run.Token))
}

func readString(path string) string {
	raw, _ := os.ReadFile(path)
	return string(raw)
}

// NewRun names a run that is about to be started on a socket.
func NewRun(socket string) *threads.Run {
	return &threads.Run{Token: NewToken(), Socket: socket}
}

// NewToken returns a random word that is safe in a path, a tmux format and a variable.
func NewToken() string { return strings.ToLower(rand.Text()[:16]) }
