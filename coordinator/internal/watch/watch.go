// Package watch tells when a project may have changed: a letter was posted, here or on another machine, or a verb wrote.
package watch

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"agents/coordinator/internal/state"
	"agents/threads"
)

// Watch is kept on one project, by one goroutine.
type Watch struct {
	project *state.Project
	watcher *fsnotify.Watcher // nil where the system has none to spare
	watched map[string]bool
	partial bool // some mailbox could not be watched
	far     listeners

	unfinished map[string]bool // the mailboxes of the threads that were so at the last look
	stray      bool            // a letter may lie in another
}

// Start starts watching. What changes from now on ends a call of Next.
func Start(p *state.Project) *Watch {
	w := &Watch{project: p, watched: map[string]bool{}, unfinished: map[string]bool{}}
	w.watcher, _ = fsnotify.NewWatcher()
	w.add(p.File())
	w.addMailboxes()
	return w
}

// Close stops it.
func (w *Watch) Close() {
	w.far.close()
	if w.watcher != nil {
		_ = w.watcher.Close()
	}
}

func (w *Watch) add(dir string) {
	w.watched[dir] = true
	if w.watcher == nil || w.watcher.Add(dir) != nil {
		w.partial = true
	}
}

func isLetter(name string) bool { return strings.HasSuffix(name, ".json") }

func (w *Watch) addMailboxes() (added bool) {
	entries, _ := os.ReadDir(w.project.File("threads"))
	for _, entry := range entries {
		if mailbox := w.project.Folder(threads.ID(entry.Name())).Mailbox(); !w.watched[mailbox] {
			if _, err := os.Stat(mailbox); err == nil {
				w.add(mailbox)
				letters, _ := os.ReadDir(mailbox)
				added, w.stray = true, w.stray || slices.ContainsFunc(letters, func(e os.DirEntry) bool { return isLetter(e.Name()) })
			}
		}
	}
	return added
}

// Reconcile is the project's. It leaves other machines to the watch's listeners, so that a silent one delays no news
// of the rest. It leaves out the finished threads, which have no pane to lose, unless one may have a letter.
func (w *Watch) Reconcile(ctx context.Context) (board state.Board, err error) {
	switch {
	case w.project.LooksOnly: // which has no listeners
		return w.project.Reconcile(ctx)
	case w.stray || w.partial:
		board, err = w.project.ReconcileHere(ctx)
	default:
		board, err = w.project.ReconcileUnfinished(ctx, w.project.Slug, state.Here)
	}
	w.stray = w.stray && err != nil
	clear(w.unfinished)
	for _, s := range board {
		w.unfinished[w.project.Folder(s.ID).Mailbox()] = !s.Finished()
	}
	return board, err
}

// Next returns after a change, or after poll at the latest. It fails only when ctx ends.
func (w *Watch) Next(ctx context.Context, poll time.Duration) error {
	w.far.follow(ctx, w.project)
	if w.addMailboxes() { // a letter may have come before the watch did
		return ctx.Err()
	}
	if w.partial {
		poll = min(poll, 500*time.Millisecond)
	}
	var events <-chan fsnotify.Event
	var overflow <-chan error
	if w.watcher != nil {
		events, overflow = w.watcher.Events, w.watcher.Errors
	}
	deadline, changed := time.After(poll), false
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-deadline:
			return nil
		case <-overflow: //nolint:errcheck // whatever went wrong, a fresh look mends it
			w.stray = true
			return nil
		case e := <-events:
			letter := e.Has(fsnotify.Create) && isLetter(e.Name)
			w.stray = w.stray || letter && !w.unfinished[filepath.Dir(e.Name)] && filepath.Dir(e.Name) != w.project.File()
			if !changed && (letter || e.Name == w.project.ChangedFile()) {
				deadline, changed = time.After(10*time.Millisecond), true // changes come in bursts
			}
		}
	}
}
