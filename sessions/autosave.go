package sessions

import (
	"context"

	"agents/threads"
	"agents/threads/worktree"
)

// Autosave puts a thread's uncommitted work under a ref, and returns the commit, or "" if there is nothing new.
func (h Host) Autosave(ctx context.Context, t *threads.Thread) (string, error) {
	return worktree.Of(t).Autosave(ctx)
}
