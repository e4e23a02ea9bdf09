package git

import (
	"context"
	"strings"
)

// Merged is the outcome of a merge that touched no checkout.
type Merged struct {
	Tree      string
	Conflicts []string // paths
}

// MergeTree merges two commits in memory.
func (r Repo) MergeTree(ctx context.Context, ours, theirs string) (Merged, error) {
	fields, err := r.Fields(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	if len(fields) == 0 || err != nil && !exitedWith(err, 1) {
		return Merged{}, err
	}
	merged := Merged{Tree: fields[0], Conflicts: fields[1:]}
	if err != nil && len(merged.Conflicts) == 0 { // some conflicts, such as a split folder rename, name no file
		merged.Conflicts = []string{"(a renamed folder)"}
	}
	return merged, nil
}

// Merge returns a commit that holds both: one of them if it can, or else a new merge commit that no ref names.
// On a conflict it returns only the paths.
func (r Repo) Merge(ctx context.Context, ours, theirs, message string) (commit string, conflicts []string, err error) {
	switch base, err := r.MergeBase(ctx, ours, theirs); {
	case err != nil:
		return "", nil, err
	case base == theirs:
		return ours, nil, nil
	case base == ours:
		return theirs, nil, nil
	}
	merged, err := r.MergeTree(ctx, ours, theirs)
	if err != nil || len(merged.Conflicts) > 0 {
		return "", merged.Conflicts, err
	}
	commit, err = r.CommitTree(ctx, merged.Tree, message, ours, theirs)
	return commit, nil, err
}

// CommitTree makes a commit as the user, or as "agents" where git knows no user.
func (r Repo) CommitTree(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", tree, "-m", message}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	commit, err := r.Run(ctx, args...)
	if err != nil && strings.Contains(err.Error(), "ident") {
		return r.WithEnv("GIT_AUTHOR_NAME=agents", "GIT_AUTHOR_EMAIL=agents@localhost",
			"GIT_COMMITTER_NAME=agents", "GIT_COMMITTER_EMAIL=agents@localhost").Run(ctx, args...)
	}
	return commit, err
}
