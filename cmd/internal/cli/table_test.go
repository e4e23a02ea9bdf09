package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"agents/allowlist"
)

func TestEveryVerbHasARowAndAnExample(t *testing.T) {
	var check func(cmd *cobra.Command)
	check = func(cmd *cobra.Command) {
		for _, sub := range cmd.Commands() {
			check(sub)
		}
		if name := verbName(cmd); !cmd.HasSubCommands() {
			if row, ok := allowlist.Find(strings.Fields(name)...); !ok {
				t.Errorf("%s has no row in the verb table", name)
			} else if cmd.Example == "" && !cmd.Hidden && row.Class != allowlist.Hook {
				t.Errorf("%s has no example", name)
			}
		}
	}
	check(new(app).root())
}
