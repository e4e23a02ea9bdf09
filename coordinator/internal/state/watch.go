package state

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"agents/threads"
)

// changedFile is written after every change to a project's record.
const changedFile = "changed"

// Poke tells those who watch the project to look again.
func (p *Project) Poke() { _ = os.WriteFile(p.File(changedFile), []byte{'\n'}, 0o600) }

// Watch tells when a project may have changed: a letter was posted, or a verb wrote.
type Watch struct {
	project *Project
	watcher *fsnotify.Watcher // nil where the system has none to spare
	watched map[string]bool
	partial bool // some mailbox could not be watched
	quiet   bool // the last wait ended with no sign of a change
	far     listeners
}

// Watch starts watching. What changes from now on ends a call of Next.
func (p *Project) Watch() *Watch {
	w := &Watch{project: p, watched: map[string]bool{}}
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

func (w *Watch) add(dir string) (added bool) {
	if w.watched[dir] {
		return false
	}
	w.watched[dir] = true
	if w.watcher == nil || w.watcher.Add(dir) != nil {
		w.partial = true
	}
	return true
}

func (w *Watch) addMailboxes() (added bool) {
	entries, _ := os.ReadDir(w.project.File("threads"))
	for _, entry := range entries {
		if mailbox := w.project.Folder(threads.ID(entry.Name())).Mailbox(); !w.watched[mailbox] {
			if _, err := os.Stat(mailbox); err == nil {
				added = w.add(mailbox) || added
			}
		}
	}
	return added
}

// Reconcile is the project's. It leaves other machines to the watch's listeners, so that a silent one delays no news of the rest.
// A poll that nothing prompted leaves out the finished threads, which have no pane to lose.
func (w *Watch) Reconcile(ctx context.Context) (Board, error) {
	if w.project.LooksOnly { // which has no listeners
		return w.project.Reconcile(ctx)
	}
	return w.project.reconcile(ctx, scope{project: w.project.Slug, only: []string{here}, unfinished: w.quiet})
}

// Next returns after a change, or after poll at the latest. It fails only when ctx ends.
func (w *Watch) Next(ctx context.Context, poll time.Duration) error {
	w.quiet = false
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
			w.quiet = !changed && !w.partial
			return nil
		case <-overflow: //nolint:errcheck // whatever went wrong, a fresh look mends it
			return nil
		case e := <-events:
			letter := e.Has(fsnotify.Create) && strings.HasSuffix(e.Name, ".json")
			if !changed && (letter || filepath.Base(e.Name) == changedFile) {
				deadline, changed = time.After(10*time.Millisecond), true // changes come in bursts
			}
		}
	}
}
