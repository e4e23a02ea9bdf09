package main

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"agents/internal/proc"
	"agents/internal/testrig"
	"agents/threads"
)

// medianRatio times two things in turn, so that a busy machine slows both alike.
func medianRatio(rounds int, ours, floor func(round int)) float64 {
	timed := func(run func(int), round int) float64 {
		start := time.Now()
		run(round)
		return float64(time.Since(start))
	}
	ratios := make([]float64, rounds)
	for round := range ratios {
		ratios[round] = timed(ours, round) / timed(floor, round)
	}
	slices.Sort(ratios)
	return ratios[rounds/2]
}

// BenchmarkGo opens 10 threads on 2,000 files, beside a serial script that makes as many worktrees and sessions.
func BenchmarkGo(b *testing.B) {
	w := testrig.NewWorld(b)
	for i := range 2000 {
		testrig.Write(b, fmt.Sprintf("%s/pkg%d/file%d.go", w.Clone, i%50, i), strings.Repeat(fmt.Sprintln("// line of file", i), 100))
	}
	testrig.Git(b, w.Clone, "add", "-A")
	testrig.Git(b, w.Clone, "commit", "-q", "-m", "Fill")
	w.Tmux("new-session", "-d", "sleep", "3600")
	const rounds = 5
	var ids []string
	for round := range rounds {
		ids = idleThreads(w, fmt.Sprint("p", round), 10)
	}
	b.ReportMetric(medianRatio(rounds, func(round int) {
		w.Agents(append([]string{"go", fmt.Sprint("p", round)}, ids...)...)
	}, func(round int) {
		const script = `for id; do git worktree add -q -b "plain-$0-$id" "../plain/$0/$id" &&
			tmux -S "$AGENTS_TMUX_SOCKET" new-session -d -s "plain-$0-$id" -c "../plain/$0/$id" sleep 3600 || exit; done`
		testrig.Must(b, w.Command("sh", append([]string{"-c", script, fmt.Sprint(round)}, ids...)...).Run())
	}), "×script")
}

// BenchmarkOverview looks at 100 idle threads, beside one `tmux list-panes -a`.
func BenchmarkOverview(b *testing.B) {
	w := testrig.NewWorld(b)
	w.Agents(append([]string{"go", "shop"}, idleThreads(w, "shop", 100)...)...)
	w.Agents("overview", "shop")
	var resident int64
	b.ReportMetric(medianRatio(51, func(int) {
		cmd := w.Command("agents", "overview", "shop")
		_, err := cmd.Output()
		testrig.Must(b, err)
		resident = max(resident, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}, func(int) { w.Tmux("list-panes", "-a") }), "×list-panes")
	if runtime.GOOS == "darwin" { // which counts in bytes
		resident >>= 10
	}
	b.ReportMetric(float64(resident)/1024, "MB")
	b.ReportMetric(float64(countChildren(w, "overview", "shop")), "overview-children")
	b.ReportMetric(float64(countChildren(w, "tick", "shop")), "tick-children")
}

// BenchmarkLanding counts the test runs that land sixteen branches.
func BenchmarkLanding(b *testing.B) {
	for _, row := range []struct {
		name      string
		red, most int
	}{{"all green", -1, 2}, {"first red", 0, 10}, {"eighth red", 7, 10}, {"last red", 15, 10}} {
		b.Run(row.name, func(b *testing.B) {
			for b.Loop() {
				w, kinds, green := testrig.NewWorld(b), slices.Repeat([]string{"green"}, 16), 16
				if row.red >= 0 {
					kinds[row.red], green = "stubborn", 15
				}
				ids := landingShop(w, kinds, "--max-parallel", "16")
				testrig.Eventually(b, "the reports", func() bool { return countGroup(w, threads.GroupReview) == 16 })
				w.Agents(append([]string{"follow", "shop"}, ids...)...)
				testrig.Eventually(b, "the runner to finish", func() bool { return !runnerLives(w) })
				runs := len(homeFile(w, "runs"))
				if b.ReportMetric(float64(runs), "test-runs"); runs > row.most || countGroup(w, threads.GroupDone) != green {
					b.Errorf("%d landed in %d runs", countGroup(w, threads.GroupDone), runs)
				}
			}
		})
	}
}

// BenchmarkNudge times from the start of a worker's report, one among 100 threads, until the wake hook has exited.
func BenchmarkNudge(b *testing.B) {
	w := testrig.NewWorld(b)
	ids := idleThreads(w, "shop", 100)
	w.Agents(append([]string{"go", "shop"}, ids...)...)
	w.Agents("tick", "shop", "--arm", "scheduler")
	var took []time.Duration
	for _, id := range ids[:21] {
		hook := startWaiter(w).enrolled(w)
		time.Sleep(300 * time.Millisecond) // so that it is waiting, and not still taking its first look
		start := time.Now()
		asWorker(w, id, "done", "finished")
		hook.ends(b, 2, nudgeFor("1 unread event"))
		took = append(took, time.Since(start))
		w.Agents("ack", "shop", id)
	}
	slices.Sort(took)
	b.ReportMetric(float64(took[len(took)/2].Milliseconds()), "median-ms")
	b.ReportMetric(float64(took[len(took)-1].Milliseconds()), "worst-ms")
}

// BenchmarkIdleRunner watches the runner of 100 idle threads, with its children, for a minute. Its schedule is
// five times as dense as the default, so that the minute holds one round of saving.
func BenchmarkIdleRunner(b *testing.B) {
	w := testrig.NewWorld(b)
	w.Agents(append([]string{"go", "shop"}, idleThreads(w, "shop", 100)...)...)
	w.Agents("tick", "shop", "--arm", "scheduler", "--every", "@every 1m")
	pid, err := strconv.Atoi(w.Tmux("display-message", "-p", "-t", "=shop/_runner:", "#{pane_pid}"))
	testrig.Must(b, err)
	runner, _ := proc.Find(pid)
	var memory int64
	watch := func(seconds int) time.Duration {
		var used proc.Usage
		for range seconds {
			time.Sleep(time.Second)
			if used = proc.Measure([]proc.ID{runner.ID})[0]; used.Processes == 1 {
				memory = max(memory, used.Memory)
			}
		}
		return used.CPU
	}
	settled, waited, saved := watch(5), watch(45), watch(15)
	waiting := (waited - settled).Seconds() / 45
	round := (saved - waited).Seconds() - 15*waiting
	b.ReportMetric(100*waiting, "%core-waiting")
	b.ReportMetric(100*(waiting+round/300), "%core-at-5m")
	b.ReportMetric(float64(memory)/(1<<20), "MB")
}

// BenchmarkWakeHookElsewhere runs the hook in a session that leads nothing, beside `agents version`.
func BenchmarkWakeHookElsewhere(b *testing.B) {
	w := testrig.NewWorld(b)
	w.Tmux("new-session", "-d", "-c", w.Clone, "agents init shop --goal g; sleep 3600")
	testrig.Eventually(b, "another's project", func() bool { return w.Try("", "context", "shop").Exit == 0 })
	b.ReportMetric(medianRatio(101, func(int) { w.Feed("{}", "_wake") }, func(int) { w.Agents("version") }), "×version")
}
