package worktree

import (
	"context"
	"os"

	"agents/internal/atomicfile"
)

// Discard takes away a worktree that nobody works in, with all that it holds. It also clears what a killed Make
// or Discard left.
func (w Worktree) Discard(ctx context.Context) error {
	clone, release, err := w.lockRegistry(ctx)
	if err != nil {
		return err
	}
	if err = removeTree(w.trash()); err == nil {
		if gitDir, ok := w.registration(clone); ok {
			if err = atomicfile.Rename(w.Path, w.trash()); err == nil || os.IsNotExist(err) {
				err = atomicfile.RemoveAll(gitDir)
			}
		}
	}
	release()
	if err != nil {
		return err
	}
	return removeTree(w.trash())
}
