package coordinator

import (
	"context"
	"os"

	"agents/coordinator/internal/github"
	"agents/internal/fault"
	"agents/threads"
)

// findForge returns where the pull requests are, and refuses at once if there is no token for it.
func (f follower) findForge(ctx context.Context, clone, remote string) (threads.Forge, error) {
	forge, err := github.OfRemote(ctx, clone, remote, os.Environ())
	if f.PR != "" {
		forge, err = forgeOfPR(f.PR, forge)
	}
	if err == nil {
		_, err = github.Token(ctx, forge.Host, os.Environ())
	}
	return forge, err
}

// forgeOfPR keeps the user's token from a host that only the address names, since that may have come from a worker.
func forgeOfPR(address string, remotes threads.Forge) (threads.Forge, error) {
	repo, _, err := github.ParsePull(address)
	if err != nil {
		return threads.Forge{}, err
	}
	forge, err := github.Locate(repo, os.Environ())
	if err == nil && remotes.API != "" && forge.API != remotes.API && forge.Host != "github.com" {
		err = fault.New(fault.InvalidInput, "that pull request is on %s, and the repository's remote is on %s", forge.Host, remotes.Host).
			WithFix("name one on the remote's host, or set GITHUB_API_URL if the two are one server")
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
	t.PR.Named = true
	return nil
}
