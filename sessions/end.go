package sessions

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"agents/internal/atomicfile"
	"agents/internal/clock"
	"agents/internal/handoff"
	"agents/sessions/internal/tmux"
	"agents/threads"
)

// grace is how long a process has to end by itself.
var grace = clock.Timer{Name: "end-grace", Default: 3 * time.Second}

// End ends a thread's pane and every process of its run, and keeps the last screen.
func (h Host) End(ctx context.Context, t *threads.Thread) (notes []string, err error) {
	if !t.HasOpenRun() {
		return nil, nil
	}
	folder := h.folder(t)
	notes, err = endRun(ctx, *t.Run, func(pane tmux.Pane) {
		if pane.Dead && readString(folder.Screen()) != "" {
			return
		}
		server := tmux.Server{Socket: t.Run.Socket}
		if screen, err := server.Capture(ctx, pane.ID, keptLines); err == nil {
			_ = saveScreen(folder, screen) // a full disk is no reason to leave it running
		}
	})
	if err == nil {
		sweepTemporaries(folder)
		handoff.Withdraw(pipe(folder, *t.Run))
		threads.Worker{Project: t.Project, Thread: t.ID}.Unregister(h.Home, t.Run.Launcher.PID)
	}
	return notes, err
}

// sweepTemporaries removes what the run's processes left half written.
func sweepTemporaries(folder threads.Folder) {
	entries, _ := os.ReadDir(string(folder))
	for _, entry := range entries {
		if entry.IsDir() {
			atomicfile.Sweep(folder.File(entry.Name()))
		}
	}
	atomicfile.Sweep(string(folder))
}

// endRun ends a run's processes and closes its pane. lastLook gets the pane, if there is one, before any of that.
func endRun(ctx context.Context, run threads.Run, lastLook func(tmux.Pane)) (notes []string, err error) {
	panes, err := listPanes(ctx, run.Socket)
	if err != nil {
		return nil, err
	}
	// A pane on a server that has lost its socket closes, or lies dead, once its processes are ended.
	pane, _ := paneOf(run, panes)
	if pane != nil {
		run = seenIn(run, *pane)
		lastLook(*pane)
	}
	if left := family(run).End(grace.Duration()); len(left) > 0 {
		notes = append(notes, fmt.Sprintf("process %d could not be ended", left[0].PID))
	}
	if pane == nil {
		return notes, nil
	}
	if slices.ContainsFunc(panes, func(p tmux.Pane) bool { return p.Session == pane.Session && p.ID != pane.ID }) {
		notes = append(notes, fmt.Sprintf("tmux session %s stays: it has panes that agents did not open", pane.Session))
	}
	return notes, tmux.Server{Socket: run.Socket}.Kill(ctx, *pane)
}
