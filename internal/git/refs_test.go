package git_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"agents/internal/git"
	"agents/internal/shellwords"
	"agents/internal/testrig"
)

func TestWorktreesOutlastsOneThatIsBeingAdded(t *testing.T) {
	clone, bin := testrig.Repo(t, t.TempDir()), t.TempDir()
	testrig.Git(t, clone, "worktree", "add", "--detach", t.TempDir()+"/new")
	program, err := exec.LookPath("git")
	testrig.Must(t, err)

	// The first call finds a file that `git worktree add` has made and not yet filled.
	unfilled := clone + "/.git/worktrees/new/commondir"
	testrig.Write(t, unfilled, "")
	script := fmt.Sprintf("#!/bin/sh\n%s \"$@\"; status=$?\necho ../.. > %s\nexit $status\n", shellwords.Join(program), shellwords.Join(unfilled))
	testrig.Must(t, os.WriteFile(bin+"/git", []byte(script), 0o755))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))

	if all, err := git.At(clone).Worktrees(t.Context()); err != nil || len(all) != 2 {
		t.Errorf("got %v, %v; want both worktrees", all, err)
	}
}
