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
