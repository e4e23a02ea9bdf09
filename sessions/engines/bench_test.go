package engines_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	rig "agents/internal/enginerig"
	"agents/internal/testrig"
	"agents/threads"
)

// BenchmarkStateHook runs the hook of a finished tool call, with a launcher listening, and `agents version` by turns.
func BenchmarkStateHook(b *testing.B) {
	s := withScript(b, `echo "$AGENTS_FOLDER" > folder; exec cat`, "kind = 'claude'\n")
	w := s.open(threads.Spec{ID: "api", Engine: "bot", Brief: "Go."})
	w.until("its start", func() bool { return w.file("folder") != "" })
	s.World.Env = append(s.World.Env, "AGENTS_FOLDER="+strings.TrimSpace(w.file("folder")))
	payload := `{"hook_event_name":"PostToolUse","tool_name":"Bash","tool_input":{"command":"ls"},"tool_response":"` + strings.Repeat("x", 4<<10) + `"}`
	timed := func(args ...string) time.Duration {
		began := time.Now()
		s.Feed(payload, args...)
		return time.Since(began)
	}
	var hook, version time.Duration
	for b.Loop() {
		for range 200 {
			hook += timed("_hook", "claude")
			version += timed("version")
		}
	}
	b.ReportMetric(float64(hook)/float64(version), "hook/version")
}

// BenchmarkStateDelay reports the seconds from a cause to the overview that shows it, the engine's own share included.
func BenchmarkStateDelay(b *testing.B) {
	for _, engine := range realEngines {
		b.Run(engine, func(b *testing.B) {
			for b.Loop() {
				w := newShop(b).open(threads.Spec{ID: "api", Engine: engine, Brief: "Listen."})
				w.reaches(threads.GroupIdle)
				measure := func(unit string, step rig.Step, cause func(), group threads.Group) {
					release := make(chan struct{})
					script := w.Model.On(unit, rig.Shell("git status"), rig.Hold(release), step)
					w.mustSend(unit, "confirmed")
					testrig.Eventually(b, "a tool's result", func() bool { return len(script.Results()) > 0 })
					began := time.Now()
					if cause != nil {
						cause()
					} else {
						close(release)
					}
					for w.view().Group != group && time.Since(began) < testrig.Patience {
						time.Sleep(20 * time.Millisecond)
					}
					b.ReportMetric(time.Since(began).Seconds(), unit)
				}
				measure("s/prompt", rig.ShellOutside("touch ../outside"), nil, threads.GroupWaiting)
				w.mustAnswer(w.view().Prompt.ID, allowed...)
				w.reaches(threads.GroupIdle)
				measure("s/interrupt", rig.Say("Late."), func() { w.keys("Escape") }, threads.GroupIdle)
				measure("s/limit", rig.Fail(429, "Quota exceeded"), nil, threads.GroupWaiting)
			}
		})
	}
}

// BenchmarkReportToModel times from the start of a worker's report until the lead's engine asks its model.
func BenchmarkReportToModel(b *testing.B) {
	for name, open := range map[string]func(*shop) sleeper{
		"claude": ownClaude, "codex": ownCodex,
		"detached-codex":  func(s *shop) sleeper { return detachedLead(s, "codex") },
		"detached-gemini": func(s *shop) sleeper { return detachedLead(s, "gemini") },
	} {
		b.Run(name, func(b *testing.B) {
			l := open(newShop(b))
			var took []time.Duration
			for round := range 5 {
				time.Sleep(2 * time.Second) // so that it is at rest
				seen := fmt.Sprintf("Seen %d.", round)
				script, start := l.Model.On(oneEvent, rig.Say(seen)), time.Now()
				for l.report("blocked", seen); !script.Started() && time.Since(start) < testrig.Patience; {
					time.Sleep(2 * time.Millisecond)
				}
				took = append(took, time.Since(start))
				l.shows(seen)
				l.Agents("ack", "shop", "api")
			}
			slices.Sort(took)
			b.ReportMetric(float64(took[len(took)/2].Milliseconds()), "median-ms")
		})
	}
}
