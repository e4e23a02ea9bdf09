package git

import (
	"context"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Back returns the commit that is steps before head, if no merge lies on the way.
func (r *Reader) Back(head string, steps int) (commit string, ok bool) {
	if r.storage == nil {
		return "", false
	}
	at := plumbing.NewHash(head)
	for range steps {
		c, err := r.commit(at)
		if err != nil || len(c.ParentHashes) != 1 {
			return "", false
		}
		at = c.ParentHashes[0]
	}
	return at.String(), true
}

// Changed lists, sorted, the paths that differ between two commits. A renamed file is there under both names.
func (r *Reader) Changed(ctx context.Context, from, to string) (paths []string, err error) {
	paths, ok := r.changedInProcess(ctx, from, to)
	if !ok {
		paths, err = r.repo.Fields(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to)
	}
	slices.Sort(paths)
	return slices.Compact(paths), err
}

func (r *Reader) changedInProcess(ctx context.Context, from, to string) (paths []string, ok bool) {
	if r.storage == nil {
		return nil, false
	}
	var trees [2]*object.Tree
	for i, commit := range []string{from, to} {
		c, err := r.commit(plumbing.NewHash(commit))
		if err == nil {
			trees[i], err = c.Tree()
		}
		if err != nil {
			return nil, false
		}
	}
	changes, err := object.DiffTreeContext(ctx, trees[0], trees[1])
	for _, change := range changes {
		paths = append(paths, max(change.From.Name, change.To.Name)) // the same, or one is empty
	}
	return paths, err == nil
}

// Conflicts merges each pair of commits in memory, and returns the paths that conflict in each.
func (r Repo) Conflicts(ctx context.Context, pairs [][2]string) ([][]string, error) {
	if len(pairs) == 0 {
		return nil, nil
	}
	var input strings.Builder
	for _, pair := range pairs {
		input.WriteString(pair[0] + " " + pair[1] + "\n")
	}
	found := make([][]string, len(pairs))
	out, err := r.Pipe(ctx, strings.NewReader(input.String()), "merge-tree", "--stdin", "--name-only", "--no-messages")
	merges := strings.Split(out, "\x00\x00") // each is a status, a tree and paths
	together := err == nil && len(merges) == len(pairs)+1
	for i, pair := range pairs {
		if together {
			if fields := strings.Split(merges[i], "\x00"); fields[0] == "1" || len(fields) > 2 {
				found[i] = fields[min(2, len(fields)):]
				continue
			}
		}
		// Before 2.39 git takes one pair a call. One that it refuses, such as unrelated histories, has no forecast.
		merged, _ := r.MergeTree(ctx, pair[0], pair[1])
		found[i] = merged.Conflicts
	}
	return found, ctx.Err()
}
