package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"agents/internal/filetree"
	"agents/internal/git"
	"agents/threads"
)

// Positions returns, for each thread whose head or base has moved, how it stands now, and nil for the others.
// head names the ref to look at. A repository that cannot be read leaves its threads as they last stood,
// and the error tells of that.
func Positions(
	ctx context.Context, ts []*threads.Thread, head func(*threads.Thread) string,
) ([]*threads.Position, error) {
	var failures []error
	byClone := map[string][]int{}
	for i, t := range ts {
		if hasPosition(t) {
			failures = append(failures, Of(t).SyncBranch(ctx))
			byClone[t.Checkout.Clone] = append(byClone[t.Checkout.Clone], i)
		}
	}

	moved := make([]*threads.Position, len(ts))
	for clone, members := range byClone {
		reader, err := git.NewReader(clone)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		var names []string
		for _, i := range members {
			names = append(names, ts[i].Checkout.Base, head(ts[i]))
		}
		refs, err := reader.Refs(ctx, names...)
		failures = append(failures, err)

		for _, i := range members {
			now := threads.Position{Head: refs[head(ts[i])], Base: refs[ts[i].Checkout.Base]}
			moved[i], err = positionIfMoved(ctx, reader, ts[i], now)
			failures = append(failures, err)
		}
	}
	return moved, errors.Join(failures...)
}

func hasPosition(t *threads.Thread) bool {
	return t.Started() && !t.Checkout.Removed && !t.IsReviewer()
}

// PositionSources names the files that hold the bases and the branches of threads with no worker, or reports that
// a clone keeps them in another way. A sandbox's own refs are left out, since whatever runs there brings the branch
// out.
func PositionSources(ts []*threads.Thread) (sources filetree.Sources, known bool) {
	type base struct{ clone, ref string }
	byBase := map[base][]string{}
	for _, t := range ts {
		if hasPosition(t) {
			b := base{t.Checkout.Clone, t.Checkout.Base}
			byBase[b] = append(byBase[b], git.BranchRef(t.Checkout.Branch))
		}
	}

	for b, branches := range byBase {
		reader, err := git.NewReader(b.clone)
		if err != nil || !reader.InFiles(b.ref) {
			return sources, false
		}
		sources.Files = append(sources.Files, reader.LooseFile(b.ref), reader.PackedFile())
		for _, branch := range branches {
			file := reader.LooseFile(branch)
			sources.AddWithin(filepath.Dir(file), filepath.Base(file)) // git moves a ref by a rename
		}
	}
	return sources, true
}

// positionIfMoved counts how far ahead and behind a thread is at that head and base. It returns nil where neither has
// moved, or one is gone.
func positionIfMoved(
	ctx context.Context, reader *git.Reader, t *threads.Thread, now threads.Position,
) (*threads.Position, error) {
	last := t.Position
	unmoved := now.Head == last.Head && now.Base == last.Base
	if now.Head == "" || now.Base == "" || unmoved && (last.KnowsBehind || t.Finished()) {
		return nil, nil
	}

	var err error
	if now.Head == last.Head {
		now.Ahead, err = reader.StillAhead(ctx, now.Head, now.Base, t.Checkout.Start, last.Base, last.Ahead)
	} else {
		now.Ahead, err = reader.Ahead(ctx, now.Head, now.Base, t.Checkout.Start)
	}
	if err != nil {
		return nil, err
	}
	if t.Finished() {
		return &now, nil
	}

	now.Behind, err = countBehind(ctx, reader, t, now)
	if err != nil {
		return nil, err
	}
	now.KnowsBehind = true
	return &now, nil
}

// countBehind counts the commits of the base that a head lacks. Where only the base has moved on, it goes by what
// the base has gained, which is read once for all threads.
func countBehind(ctx context.Context, reader *git.Reader, t *threads.Thread, now threads.Position) (int, error) {
	last := t.Position
	// A predecessor's commits are in the head without counting as ahead, and may be among those gained.
	if now.Head == last.Head && last.KnowsBehind && len(t.After) == 0 {
		if gained, ok := reader.Gained(ctx, last.Base, now.Base); ok {
			own := last.Ahead - now.Ahead
			return last.Behind + gained - own, nil
		}
	}
	return reader.Ahead(ctx, now.Base, now.Head, t.Checkout.Start)
}

// History is a clone's past, as either git.Repo or git.Reader reads it.
type History interface {
	Since(ctx context.Context, head, start string) ([]string, error)
	Reflog(ctx context.Context, ref string) []git.ReflogEntry
}

// HasOwnCommits tells a branch that the base has caught up with from one that has only caught up with the base.
func HasOwnCommits(ctx context.Context, clone History, c threads.Checkout, head string) (bool, error) {
	since, err := clone.Since(ctx, head, c.Start)
	if err != nil || len(since) == 0 {
		return false, err
	}

	made, known := madeOnBranch(ctx, clone, c)
	if !known {
		return true, ctx.Err()
	}
	return slices.ContainsFunc(made, func(commit string) bool { return slices.Contains(since, commit) }), nil
}

// MadeOnBranch lists the commits that were made on a thread's branch and not taken in from elsewhere, newest first.
// A history does not tell the two apart, so this asks the reflog. A branch that is gone, or keeps none, is not known.
func MadeOnBranch(ctx context.Context, c threads.Checkout) (commits []string, known bool) {
	return madeOnBranch(ctx, git.At(c.Clone), c)
}

func madeOnBranch(ctx context.Context, clone History, c threads.Checkout) (commits []string, known bool) {
	moves := clone.Reflog(ctx, git.BranchRef(c.Branch))
	for _, move := range moves {
		if onto, rebased := move.RebasedOnto(); rebased {
			replayed, _ := clone.Since(ctx, move.Commit, onto)
			commits = append(commits, replayed...)
			continue
		}

		verb := move.Verb()
		taken := verb == "merge" || verb == "pull" || verb == "reset" || verb == "branch" && !c.Adopted
		if !taken {
			commits = append(commits, move.Commit)
		}
	}
	return commits, len(moves) > 0
}

// readHead returns the commit that the worktree is at, or "". In the usual case, on its branch, that takes no process.
func (w Worktree) readHead(ctx context.Context) (string, error) {
	ref := git.BranchRef(w.Branch)
	if gitDir, ok := w.gitDir(); ok {
		_, enclosed := readEnclosure(gitDir) // a sandbox has a head of its own
		current, _ := os.ReadFile(filepath.Join(gitDir, "HEAD"))
		if !enclosed && string(current) == "ref: "+ref+"\n" {
			return git.ReadRef(ctx, w.Path, ref)
		}
	}
	return w.Git().Resolve(ctx, "HEAD")
}
