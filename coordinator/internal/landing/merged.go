package landing

import (
	"context"
	"fmt"
	"strings"

	"agents/internal/git"
	"agents/threads"
	"agents/threads/worktree"
)

// searchDepth bounds how many commits are tried in the search for a squash.
const searchDepth = 100

// Finding is how a head stands to a base.
type Finding struct {
	// Empty is set where the branch has no commits of its own. Such a branch has never landed.
	Empty bool
	// Commit is the one with which the base came to hold all of the head's work, if it does.
	Commit string
}

// ByOthers is the record of a head that was found in the base, and that we did not put there.
func (f Finding) ByOthers(head string) threads.Landed {
	return threads.Landed{Commit: f.Commit, Head: head, Evidence: "someone else merged it, so it was not tested here"}
}

// Words tell the lead of a landing on a ref.
func Words(onto string, landed threads.Landed) string {
	return fmt.Sprintf("landed on %s as %s: %s", git.ShortRef(onto), git.Short(landed.Commit), landed.Evidence)
}

// Find looks for a head's work in a base, whether it was merged, squashed or rebased into it.
func Find(ctx context.Context, c threads.Checkout, head, base string) (Finding, error) {
	repo := git.At(c.Clone)
	if head == c.Start {
		return Finding{Empty: true}, nil
	}
	lacking, err := list(ctx, repo, "--no-merges", "-n", "1", head, "^"+base, "^"+c.Start)
	if err != nil {
		return Finding{}, err
	}
	if len(lacking) == 0 {
		if own, err := worktree.HasOwnCommits(ctx, c, head); err != nil || !own {
			return Finding{Empty: true}, err
		}
	}
	fork, err := repo.MergeBase(ctx, head, base)
	if err != nil || fork == "" || fork == base && fork != head {
		return Finding{}, err
	}
	if fork != head {
		commit, err := findCopy(ctx, repo, fork, head, base)
		return Finding{Commit: commit}, err
	}
	since, err := list(ctx, repo, "--ancestry-path", "--topo-order", "--reverse", head+".."+base)
	if err != nil || len(since) == 0 {
		return Finding{Commit: head}, err
	}
	if parent, err := repo.Resolve(ctx, since[0]+"^"); err != nil || parent == head { // it was a fast-forward
		return Finding{Commit: head}, err
	}
	return Finding{Commit: since[0]}, nil
}

// findCopy returns the first commit of the base to which the head would add nothing.
func findCopy(ctx context.Context, repo git.Repo, fork, head, base string) (string, error) {
	files, err := repo.Fields(ctx, "diff", "-z", "--name-only", "--no-renames", fork, head, "--")
	if err != nil || len(files) == 0 { // commits that change nothing cannot be recognised by their changes
		return "", err
	}
	// A conflict decides nothing: the base may have taken the work in, and changed it since.
	if adds, conflicts, err := wouldAdd(ctx, repo, base, head); err != nil || adds && !conflicts {
		return "", err
	}
	args := append([]string{"rev-list", "--first-parent", "--reverse", fork + ".." + base, "--"}, files[:min(len(files), 200)]...)
	out, err := repo.WithEnv("GIT_LITERAL_PATHSPECS=1").Run(ctx, args...)
	if err != nil {
		return "", err
	}
	touching := strings.Fields(out)
	for _, commit := range append(touching[:min(len(touching), searchDepth)], base) {
		if adds, _, err := wouldAdd(ctx, repo, commit, head); err != nil {
			return "", err
		} else if adds {
			continue
		}
		if undoes, err := undoesPart(ctx, repo, fork, head, commit); err != nil || !undoes {
			return commit, err
		}
	}
	return "", nil
}

func wouldAdd(ctx context.Context, repo git.Repo, onto, head string) (adds, conflicts bool, err error) {
	merged, err := repo.MergeTree(ctx, onto, head)
	if err != nil {
		return true, false, err
	}
	tree, err := repo.Run(ctx, "rev-parse", onto+"^{tree}")
	conflicts = len(merged.Conflicts) > 0
	return conflicts || merged.Tree != tree, conflicts, err
}

// undoesPart reports whether squash holds only the branch's earlier commits, and later ones take some of that back.
// A plain merge is blind to those, so this merges as if squash had been made on top of each earlier commit.
func undoesPart(ctx context.Context, repo git.Repo, fork, head, squash string) (bool, error) {
	earlier, err := list(ctx, repo, "--first-parent", "--skip=1", head, "^"+fork)
	if err != nil {
		return true, err
	}
	for _, commit := range earlier[:min(len(earlier), searchDepth)] {
		if adds, _, err := wouldAdd(ctx, repo, squash, commit); err != nil {
			return true, err
		} else if adds {
			continue
		}
		graft, err := repo.CommitTree(ctx, squash+"^{tree}", "graft", commit)
		if err != nil {
			return true, err
		}
		if adds, _, err := wouldAdd(ctx, repo, graft, head); err != nil || adds {
			return true, err
		}
	}
	return false, nil
}

func list(ctx context.Context, repo git.Repo, args ...string) ([]string, error) {
	out, err := repo.Run(ctx, append(append([]string{"rev-list"}, args...), "--")...)
	return strings.Fields(out), err
}

// OnlyUpdates reports whether commit is head, or head with some of the base merged in and nothing else.
func OnlyUpdates(ctx context.Context, repo git.Repo, commit, head, base string) bool {
	if held, _ := repo.IsAncestor(ctx, head, commit); !held || commit == head {
		return held
	}
	taken, _ := repo.MergeBase(ctx, commit, base)
	merged, err := repo.MergeTree(ctx, head, taken)
	tree, _ := repo.Run(ctx, "rev-parse", commit+"^{tree}")
	return err == nil && len(merged.Conflicts) == 0 && merged.Tree == tree
}
