package guard_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"agents/internal/enginerig"
	"agents/internal/testrig"
)

// BenchmarkHook times whole processes, taking turns so that load falls on all alike, and reports ratios of medians.
func BenchmarkHook(b *testing.B) {
	rival, w := enginerig.Program(b, "cc-safety-net"), testrig.NewWorld(b)
	w.Agents("guard", "connect", "--agent", "claude-code")
	source, err := os.ReadFile("hook.go")
	testrig.Must(b, err)
	write := func(path string, size int) string {
		return payload("s", w.Clone, "Write", fields{"file_path": path, "content": strings.Repeat(string(source), size/len(source)+1)[:size]})
	}
	ordinary := `{"hook_event_name":"PreToolUse",` + payload("s", w.Clone, "Bash", fields{"command": "git status --short && go test ./... 2>&1 | tail -20"})[1:]
	hook := []string{"agents", "guard", "hook", "--agent", "claude-code"}
	run := func(input string, argv ...string) float64 {
		cmd := w.Command(argv[0], argv[1:]...)
		cmd.Stdin = strings.NewReader(input)
		start := time.Now()
		if out, err := cmd.CombinedOutput(); err != nil || input != "" && len(out) > 0 {
			b.Errorf("%v: %v %s", argv, err, out)
		}
		return time.Since(start).Seconds() * 1000
	}
	small, ruled, large := write("src/a.go", 1<<20), write("src/domain/a.go", 1<<20), write("src/a.go", 8<<20)
	times := map[string][]float64{}
	note := func(name string, ms float64) { times[name] = append(times[name], ms) }
	for b.Loop() {
		for range 25 {
			note("rival", run(ordinary, rival, "hook", "--claude-code"))
			note("version", run("", "agents", "version"))
			note("ordinary", run(ordinary, hook...))
			note("1MiB", run(small, hook...))
			note("ruled", run(ruled, hook...))
			note("8MiB", run(large, hook...))
		}
		var all sync.WaitGroup
		start := time.Now()
		for i := range 50 {
			all.Go(func() { run(payload("s", w.Clone, "Bash", fields{"command": fmt.Sprint("make ", i)}), hook...) })
		}
		all.Wait()
		note("fifty", time.Since(start).Seconds()*1000)
	}
	median := func(name string) float64 { return slices.Sorted(slices.Values(times[name]))[len(times[name])/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median("ordinary"), "ms/ordinary")
	b.ReportMetric(median("rival")/median("ordinary"), "cc-safety-net/ordinary")
	b.ReportMetric(median("ordinary")/median("version"), "ordinary/version")
	b.ReportMetric(median("1MiB")/median("ordinary"), "1MiB/ordinary")
	b.ReportMetric(median("ruled")/median("ordinary"), "1MiB-under-a-rule/ordinary")
	b.ReportMetric(median("8MiB")/median("1MiB"), "8MiB/1MiB")
	b.ReportMetric(median("fifty")/median("ordinary"), "50-at-once/ordinary")
}
