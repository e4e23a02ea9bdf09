package faults_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agents/internal/testrig"
)

// TestKilledAtAnyStep kills each scenario's process at a step, for step after step until it gets through alive.
// A plain run takes every sixth step; `make soak` takes them all.
func TestKilledAtAnyStep(t *testing.T) {
	stride := 6
	if os.Getenv("AGENTS_SOAK") != "" {
		stride = 1
	}
	for _, sc := range scenarios {
		t.Run(sc.name, func(t *testing.T) {
			t.Parallel()
			kills := 0
			for step, killed := min(2, stride), true; killed; step += stride {
				killed = false
				if t.Run(fmt.Sprint(step), func(t *testing.T) { killed = sc.killAt(t, step) }); killed {
					kills++
				}
			}
			if kills == 0 {
				t.Error("it was never killed")
			}
		})
	}
}

func (sc scenario) killAt(t *testing.T, step int) (killed bool) {
	s := newShop(t, testrig.TempDir(t))
	if sc.before != nil {
		sc.before(s)
	}
	mark := filepath.Join(s.Dir, "killed")
	victim := cmp.Or(sc.victim, strings.Fields(sc.args)[0])
	env := []string{fmt.Sprintf("AGENTS_CRASH_AT=%s:%d", victim, step), "AGENTS_CRASH_MARK=" + mark}
	if sc.victim != "" { // a process in a pane starts with the server's environment
		for _, entry := range env {
			name, value, _ := strings.Cut(entry, "=")
			s.Tmux("set-environment", "-g", name, value)
		}
	}
	sc.run(s, env...)
	if sc.settled != nil {
		testrig.Eventually(t, "the victim to end", func() bool { return sc.settled(s) })
	}
	if _, err := os.Stat(mark); err != nil {
		return false
	}
	if step%4 < 2 { // a timer may get there first
		s.Agents("tick")
	}
	sc.finish(s)
	return true
}
