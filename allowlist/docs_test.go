package allowlist

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestTheManualHasTheSameTable(t *testing.T) {
	manual, err := os.ReadFile("../docs/verbs.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, verb := range verbs {
		row := fmt.Sprintf("| `%s` | %s | |", verb.Name, verb.Class)
		if verb.Worker {
			row = fmt.Sprintf("| `%s` | %s | yes |", verb.Name, verb.Class)
		}
		if verb.Name[0] != '_' && !strings.Contains(string(manual), row) {
			t.Errorf("docs/verbs.md lacks the row %s", row)
		}
	}
}
