package coordinator

import (
	"context"
	"os"

	"agents/coordinator/internal/github"
	"agents/internal/fault"
	"agents/threads"
)

// findForge returns where the pull requests are, and refuses at once if there is no token for it.
func (f follower) findForge(ctx context.Context, clone, remote string) (forge threads.Forge, err error) {
	if f.PR == "" {
		forge, err = github.OfRemote(ctx, clone, remote, os.Environ())
	} else if remote, _, err = github.ParsePull(f.PR); err == nil {
		forge, err = github.Locate(remote, os.Environ())
	}
	if err == nil {
		_, err = github.Token(ctx, forge.Host, os.Environ())
	}
	return forge, err
}

// adoptPR takes the pull request that --pr names, if it is of this thread's branch and base.
func (f follower) adoptPR(ctx context.Context, t *threads.Thread) error {
	_, number, err := github.ParsePull(f.PR)
	if f.PR == "" {
		return nil
	} else if err != nil {
		return err
	}
	route := t.Landing.Route
	client, err := github.Connect(ctx, route.Forge, os.Environ())
	if err != nil {
		return err
	}
	pull, err := client.Pull(ctx, number)
	switch {
	case err != nil:
		return err
	case pull.Branch != t.Checkout.Branch || pull.Base != route.Branch:
		return fault.New(fault.InvalidInput, "that pull request is of %q into %q, and %s is %s into %s", pull.Branch, pull.Base, t.ID, t.Checkout.Branch, route.Branch).
			WithFix(`name the thread's own, or propose a thread with that "branch"`)
	case !pull.Open && !pull.Merged:
		return fault.New(fault.WrongState, "that pull request is closed").WithFix("reopen it, or follow without --pr")
	}
	if t.PR == nil || t.PR.Number != number {
		t.PR = &threads.PullRequest{Number: number, URL: pull.URL}
	}
	return nil
}
