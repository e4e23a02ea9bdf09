package worktree

import (
	"context"
	"strings"

	"agents/internal/git"
	"agents/threads"
)

// HasOwnCommits tells a branch that the base has caught up with from one that has only caught up with the base.
// Their histories look alike, so it asks the branch's reflog where the commits were made.
func HasOwnCommits(ctx context.Context, c threads.Checkout, head string) (bool, error) {
	repo := git.At(c.Clone)
	since, err := repo.Run(ctx, "rev-list", head, "^"+c.Start, "--")
	if err != nil || since == "" {
		return false, err
	}
	log, _ := repo.Run(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", git.BranchRef(c.Branch), "--")
	if log == "" { // the branch was deleted, or keeps no reflog
		return true, ctx.Err()
	}
	for entry := range strings.SplitSeq(log, "\n") {
		commit, how, _ := strings.Cut(entry, " ")
		verb, _, _ := strings.Cut(strings.ReplaceAll(how, ":", " "), " ")
		rebased := strings.Contains(how, "(finish)")
		taken := verb == "merge" || verb == "pull" || verb == "reset" || verb == "branch" && !c.Adopted
		if strings.Contains(since, commit) && (rebased && !strings.HasSuffix(how, commit) || !rebased && !taken) {
			return true, nil
		}
	}
	return false, nil
}
