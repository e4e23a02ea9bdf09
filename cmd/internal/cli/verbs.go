package cli

import "github.com/spf13/cobra"

// verbs are the top-level commands. Each needs a row in the verb table.
func (a *app) verbs() []*cobra.Command {
	return []*cobra.Command{
		a.versionVerb(),
	}
}
