package git_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"agents/internal/git"
	"agents/internal/testrig"
)

func TestAheadAgreesWithGitOnAnyHistory(t *testing.T) {
	dir := testrig.Repo(t, t.TempDir())
	random := rand.New(rand.NewPCG(1, 2))
	tree, commits := testrig.Git(t, dir, "rev-parse", "HEAD^{tree}"), []string{testrig.Git(t, dir, "rev-parse", "HEAD")}
	pick := func() string { return commits[random.IntN(len(commits))] }
	for i := range 20 {
		parents := []string{commits[max(0, len(commits)-1-random.IntN(3))]}
		if other := pick(); i%3 == 0 && other != parents[0] {
			parents = append(parents, other)
		}
		skewed := fmt.Sprintf("GIT_COMMITTER_DATE=%d +0000", 2_000_000_000+random.IntN(3))
		commit, err := git.At(dir).WithEnv(append(testrig.GitEnv(), skewed)...).CommitTree(t.Context(), tree, strconv.Itoa(i), parents...)
		testrig.Must(t, err)
		commits = append(commits, commit)
	}
	reader, err := git.NewReader(dir)
	testrig.Must(t, err)
	for range 60 {
		head, base, start := pick(), pick(), commits[random.IntN(6)]
		got, err := reader.Ahead(t.Context(), head, base, start)
		if want := testrig.Git(t, dir, "rev-list", "--count", head, "^"+base, "^"+start); err != nil || strconv.Itoa(got) != want {
			t.Errorf("%s less %s and %s: got %d, %v; want %s", head, base, start, got, err, want)
		}
	}
}

func TestRefsAreReadInFormatsThatGoGitLacks(t *testing.T) {
	testrig.Need(t, "git")
	dir := t.TempDir()
	testrig.Git(t, dir, "init", "-q", "-b", "main", "--object-format=sha256")
	testrig.Git(t, dir, "commit", "-q", "--allow-empty", "-m", "Start")
	reader, err := git.NewReader(dir)
	testrig.Must(t, err)
	refs, err := reader.Refs(t.Context(), "refs/heads/main", "refs/heads/none")
	if want := testrig.Git(t, dir, "rev-parse", "HEAD"); err != nil || len(refs) != 1 || refs["refs/heads/main"] != want {
		t.Errorf("got %v, %v; want %s", refs, err, want)
	}
}
