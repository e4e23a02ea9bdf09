package main

import (
	"strings"
	"testing"

	"agents/internal/testrig"
)

func TestTheDemoEndsWithItsThreadsLanded(t *testing.T) {
	t.Parallel()
	shown := testrig.NewWorld(t).Agents("demo", "--text-output").Stdout
	wantWords(t, shown, "did not land (round 1 of 3)", "All three have landed", "Keep both lines of CHANGES.md", "Total a basket (HEAD -> main)")
	if _, history, _ := strings.Cut(shown, "$ git log"); strings.Contains(history, "agents/shop") {
		t.Errorf("a branch is left:%s", history)
	}
}
