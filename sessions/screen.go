package sessions

import (
	"context"

	"agents/internal/atomicfile"
	"agents/internal/text"
	"agents/sessions/internal/tmux"
	"agents/threads"
)

const (
	// keptLines is how much of a pane's history outlives it.
	keptLines = 2000
	// leadingLines are read before those that were asked for, since a secret may begin there.
	leadingLines = 100
)

// Read returns the last lines of a thread's pane, or of the screen that it had when it ended.
// Here and in Screen, secrets are hidden.
func (h Host) Read(ctx context.Context, t *threads.Thread, lines int) (string, error) {
	screen, err := h.capture(ctx, t, lines+leadingLines)
	return text.LastLines(Redactor(h.folder(t)).Text(screen), lines), err
}

func (h Host) capture(ctx context.Context, t *threads.Thread, history int) (string, error) {
	saved := h.folder(t).Screen()
	if last := readString(saved); last != "" || !t.HasOpenRun() {
		return last, nil
	}

	var screen string
	pane, err := findPane(ctx, *t.Run)
	if pane != nil {
		screen, err = tmux.Server{Socket: t.Run.Socket}.Capture(ctx, pane.ID, history)
	}
	if last := readString(saved); last != "" { // it was ended meanwhile
		return last, nil
	}
	return screen, err
}

// Screen returns what a thread's pane shows now, with the control codes of its colours, or else its last screen.
func (h Host) Screen(ctx context.Context, t *threads.Thread) (string, error) {
	if run := t.Run; !run.Closed && run.Pane != "" {
		screen, alive, err := tmux.Server{Socket: run.Socket}.Glance(ctx, run.Pane, run.Token)
		if alive && err == nil {
			return Redactor(h.folder(t)).Text(screen), nil
		}
	}
	return h.Read(ctx, t, 200)
}

// Terminal returns the device through which a thread on this machine draws its screen, or "" if it has none.
func Terminal(ctx context.Context, t *threads.Thread) string {
	run := t.Run
	if run == nil || run.Closed || run.Pane == "" {
		return ""
	}
	device, _ := tmux.Server{Socket: run.Socket}.Terminal(ctx, run.Pane, run.Token) // the pane has gone
	return device
}

func saveScreen(folder threads.Folder, screen string) error {
	return atomicfile.WriteUnsynced(folder.Screen(), []byte(Redactor(folder).Text(screen)), 0o600)
}
