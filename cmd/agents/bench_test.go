package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	bench "agents/internal/testsupport/benchrig"
	"agents/internal/testsupport/testrig"
	"agents/threads"
)

func BenchmarkGo(b *testing.B) {
	bench.Report(b, "`go` of 10 threads on 2,000 files; on 20,000", serialScript,
		bench.AtMost.Of(1), timeGo(b, 2000, 5), timeGo(b, 20_000, 1))
}

func BenchmarkSandboxGo(b *testing.B) {
	testrig.Need(b, "bwrap")
	bench.Report(b, "`go` of 10 sandboxed threads on 2,000 files; on 20,000", serialScript,
		bench.AtMost.Of(1), timeGo(b, 2000, 5, "--unattended"), timeGo(b, 20_000, 1, "--unattended"))
}

const serialScript = "a serial script of `git worktree add` and `tmux new-session`"

// timeGo compares `go` with the serial script. With a flag, the threads are unattended.
func timeGo(b *testing.B, files, rounds int, flags ...string) bench.Cell {
	const script = `for id; do git worktree add -q -b "plain-$0-$id" "../plain/$0/$id" &&
		tmux -S "$AGENTS_TMUX_SOCKET" new-session -d -s "plain-$0-$id" -c "../plain/$0/$id" sleep 3600 || exit; done`
	w := testrig.NewWorld(b)
	bench.Fill(w, files)
	w.Tmux("new-session", "-d", "sleep", "3600")

	var slug string
	var ids []string
	// Neither side is to pay for writing out what the other left in the page cache.
	checkedOut := func(call bench.Call, folder string) time.Duration {
		syscall.Sync()
		took := call.Run()
		last, _ := filepath.Glob(fmt.Sprintf("%s/%s/*/pkg%d/file%d.go", folder, slug, (files-1)/40, files-1))
		if len(last) != len(ids) {
			b.Errorf("%s has %d whole worktrees", folder, len(last))
		}
		return took
	}

	ours := func() time.Duration {
		slug += "p"
		ids = proposeIdle(w, slug, 10, len(flags) > 0)
		call := bench.Agents(w, slices.Concat([]string{"go", slug}, ids, flags)...).Prints(10, `"status":"running"`)
		return checkedOut(call, w.Clone+"-threads")
	}
	serial := func() time.Duration {
		return checkedOut(bench.Call{World: w, Argv: append([]string{"sh", "-c", script, slug}, ids...)}, w.Dir+"/plain")
	}
	return bench.Cell{bench.Ratio(rounds, ours, serial)}
}

func BenchmarkOverview(b *testing.B) {
	var took, memory, context []bench.Cell
	children := map[string][]bench.Cell{}
	one := bench.NewShop(b, bench.Size{Live: 1, Events: 2})
	for _, size := range []bench.Size{bench.Usual, bench.Tenfold} {
		s := bench.NewShop(b, size)
		took = append(took, besideListPanes(s, s.Overview().Run))
		resident := s.Overview().Memory()
		memory = append(memory, bench.Cell{resident, resident.Over(bench.Version(s.World).Memory())})
		for _, verb := range []string{"overview", "tick"} {
			n := bench.Count(countChildren(s.World, verb, "shop"))
			children[verb] = append(children[verb], bench.Cell{n.Over(bench.Count(countChildren(one.World, verb, "shop"))), n})
		}
		out := s.Agents("context", "shop").Stdout
		if n := strings.Count(out, `"group":`); n != size.Threads() {
			b.Errorf("the context has %d threads", n)
		}
		context = append(context, bench.Cell{bench.Count(len(out)).Over(bench.Count(2048 + 300*size.Threads()))})
	}
	bench.Report(b, "`overview`", "one `tmux list-panes -a`", bench.AtMost.Of(3), took...)
	bench.Report(b, "its peak resident memory", "`agents version`", bench.Under.Of(40), memory...)
	bench.Report(b, "child processes of `overview`", "those with one thread", bench.AtMost.Of(1), children["overview"]...)
	bench.Report(b, "child processes of `tick`", "those with one thread", bench.AtMost.Of(1), children["tick"]...)
	bench.Report(b, "bytes of `context`, with nothing unread", "2 KiB, and 300 bytes a thread",
		bench.AtMost.Of(1), context...)
}

func besideListPanes(s bench.Shop, run bench.Run) bench.Cell {
	times := bench.InTurn(101, run, bench.ListPanes(s.World, s.Live).Run)
	return bench.Cell{times[0].Over(times[1]), times[0].Median()}
}

// BenchmarkOverviewAtWork takes the large project out of the rest in which BenchmarkOverview finds it.
func BenchmarkOverviewAtWork(b *testing.B) {
	s := bench.NewShop(b, bench.Tenfold)
	report := func(what string, run bench.Run) {
		bench.Report(b, "`overview` at tenfold, "+what, "one `tmux list-panes -a`", bench.Goal{}, besideListPanes(s, run))
	}
	kept := filepath.Join(s.State, "projects", "shop", "finished-rows")

	report("the first time after a commit on the base", func() time.Duration {
		testrig.Git(b, s.Clone, "commit", "-q", "--allow-empty", "-m", "Move on")
		return s.Overview().Run()
	})
	report("with no rows kept", func() time.Duration {
		testrig.Must(b, os.RemoveAll(kept))
		return s.Overview().Run()
	})

	s.Agents("exec", "shop", "t0", "--", "git", "commit", "-q", "--allow-empty", "-m", "Work")
	asWorker(s.World, "t0", "working", "half way")
	report("once a worker has committed and reported", s.Overview().Run)

	s.Agents("set", "shop", "--max-cost", "100")
	report("after that, under a budget", s.Overview().Run)
}

// BenchmarkGrowth runs each verb on a project and on one that is ten times as large in every way.
func BenchmarkGrowth(b *testing.B) {
	shops := []bench.Shop{bench.NewShop(b, bench.Tenth), bench.NewShop(b, bench.Tenfold)}
	// Each call is made anew, untimed, for every run.
	grow := func(what string, rounds int, call func(s bench.Shop) bench.Call) {
		var runs []bench.Run
		for _, s := range shops {
			runs = append(runs, func() time.Duration { return call(s).Run() })
		}
		took := bench.InTurn(rounds, append(runs, bench.Version(shops[0].World).Run)...)
		bench.Report(b, what, "`agents version`", bench.Linear.Of(0),
			bench.Cell{took[0].Over(took[2]), call(shops[0]).Memory()},
			bench.Cell{took[1].Over(took[2]), call(shops[1]).Memory()})
	}
	verb := func(s bench.Shop, words string) bench.Call { return bench.Agents(s.World, strings.Fields(words)...) }
	const event, ok = `"kind":"note"`, `"outcome":"ok"`
	var n int // makes each report and proposal a new one

	grow("`overview`", 11, bench.Shop.Overview)
	grow("`status`", 11, func(s bench.Shop) bench.Call {
		return verb(s, "status").Prints(1, fmt.Sprintf(`"done":%d`, s.Done))
	})
	grow("`context`", 11, func(s bench.Shop) bench.Call { return verb(s, "context shop").Prints(s.Threads(), `"group":`) })
	grow("`tick`", 11, func(s bench.Shop) bench.Call { return verb(s, "tick shop").Prints(1, ok) })
	grow("`tick`, after a commit on the base", 5, func(s bench.Shop) bench.Call {
		testrig.Git(b, s.Clone, "commit", "-q", "--allow-empty", "-m", "Move on")
		return verb(s, "tick shop").Prints(1, ok)
	})
	grow("`inbox list`", 11, func(s bench.Shop) bench.Call { return verb(s, "inbox list shop").Prints(0, event) })
	grow("`inbox list --all`", 5, func(s bench.Shop) bench.Call {
		return verb(s, "inbox list shop --all").Prints(s.Events, event)
	})
	grow("`log`", 5, func(s bench.Shop) bench.Call { return verb(s, "log shop").Prints(s.Events, `"what":"inbox put"`) })

	const unread = `UPDATE events SET read = 0`
	for _, s := range shops {
		s.SQL(unread)
	}
	grow("`context`, every event unread", 11, func(s bench.Shop) bench.Call {
		return verb(s, "context shop").Prints(1, fmt.Sprintf(`"more_events":%d`, s.Events-100))
	})
	grow("`tick`, every event unread", 11, func(s bench.Shop) bench.Call {
		return verb(s, "tick shop").Prints(100, event)
	})
	grow("`wait`, every event unread", 11, func(s bench.Shop) bench.Call {
		return verb(s, "wait shop").Prints(100, event)
	})
	grow("`inbox list`, every event unread", 5, func(s bench.Shop) bench.Call {
		return verb(s, "inbox list shop").Prints(s.Events, event)
	})
	grow("`inbox drain`, every event unread", 5, func(s bench.Shop) bench.Call {
		s.SQL(unread)
		return verb(s, "inbox drain shop").Prints(s.Events, event)
	})

	grow("a worker's `report`", 11, func(s bench.Shop) bench.Call {
		n++
		s.World = s.With("AGENTS_PROJECT=shop", "AGENTS_THREAD=t0")
		return verb(s, fmt.Sprint("report --status working --text step-", n)).Prints(1, `"what":"report"`)
	})
	grow("`propose` of as many threads as there are", 5, func(s bench.Shop) bench.Call {
		var plan strings.Builder
		for i := range s.Threads() {
			fmt.Fprintf(&plan, "- {id: new%d, brief: b, command: 'true', owns: [pkg%[1]d/**], after: [past%d]}\n", i, i%s.Done)
		}
		return verb(s, "propose shop --replace").Reads(plan.String()).Prints(s.Threads(), `"status":"proposed"`)
	})
}

// BenchmarkNudge times from the start of a worker's report until the wake hook has exited.
func BenchmarkNudge(b *testing.B) {
	var cells []bench.Cell
	for _, size := range []bench.Size{bench.Usual, bench.Tenfold} {
		s := bench.NewShop(b, size)
		round := 0
		s.Agents("tick", "shop", "--arm", "scheduler")
		took := bench.InTurn(11, func() time.Duration {
			id := fmt.Sprint("t", round)
			round++
			defer func() { s.Agents("ack", "shop", id) }()
			hook := startWaiter(s.World).enrolled(s.World)
			time.Sleep(300 * time.Millisecond) // so that it is waiting, and not still taking its first look
			return bench.Time(func() {
				asWorker(s.World, id, "done", "finished")
				hook.ends(b, 2, nudgeFor("1 unread event"))
			})
		}, bench.Version(s.World).Run)
		cells = append(cells, bench.Cell{took[0].Worst(), took[0].Over(took[1])})
	}
	bench.Report(b, "from a worker's `report` to the lead's nudge, at worst", "`agents version`",
		bench.Under.Of(1000), cells...)

	w := testrig.NewWorld(b)
	w.Tmux("new-session", "-d", "-c", w.Clone, "agents init shop --goal g; sleep 3600")
	testrig.Eventually(b, "another's project", func() bool { return w.Try("", "context", "shop").Exit == 0 })
	bench.Report(b, "the wake hook in a session that leads nothing", "`agents version`", bench.Goal{},
		bench.Cell{bench.Ratio(51, bench.Agents(w, "_wake").Reads("{}").Run, bench.Version(w).Run)})
}

// BenchmarkIdleRunner watches for a minute. The schedule is five times as dense as the default, so that the minute
// holds one round of saving, whose cost is then spread over the default's five minutes.
func BenchmarkIdleRunner(b *testing.B) {
	shops := []bench.Shop{bench.NewShop(b, bench.Usual), bench.NewShop(b, bench.Tenfold)}
	var pids []int
	for _, s := range shops {
		testrig.Write(b, fmt.Sprintf("%s-threads/shop/t%d/unsaved.txt", s.Clone, s.Live-1), "for the round to end with")
		s.Agents("tick", "shop", "--arm", "scheduler", "--every", "@every 1m")
		pid, err := strconv.Atoi(s.Tmux("display-message", "-p", "-t", "=shop/_runner:", "#{pane_pid}"))
		testrig.Must(b, err)
		pids = append(pids, pid)
	}
	time.Sleep(5 * time.Second)
	waiting := bench.Watch(b, func(watched time.Duration) bool { return watched >= 45*time.Second }, pids...)
	saving := bench.Watch(b, func(watched time.Duration) bool {
		if watched > testrig.Patience {
			b.Fatal("a runner did not finish its round of saving")
		}
		return watched >= 15*time.Second && !slices.ContainsFunc(shops, func(s bench.Shop) bool {
			return testrig.Git(b, s.Clone, "for-each-ref", "refs/agents/autosave") == ""
		})
	}, pids...)
	var cpu, memory []bench.Cell
	for i, s := range shops {
		const every = 5 * time.Minute
		rest := float64(every-saving[i].Span) / float64(waiting[i].Span)
		whole := bench.Use{CPU: saving[i].CPU + time.Duration(rest*float64(waiting[i].CPU)), Span: every}
		resident := bench.Figure{Value: max(waiting[i].Memory.Value, saving[i].Memory.Value), Unit: bench.Megabytes}
		cpu = append(cpu, bench.Cell{whole.Core()})
		memory = append(memory, bench.Cell{resident, resident.Over(bench.Version(s.World).Memory())})
	}
	bench.Report(b, "an idle runner's CPU, with its children and its saving", "one core", bench.Under.Of(0.5), cpu...)
	bench.Report(b, "its resident memory", "`agents version`", bench.Under.Of(30), memory...)
}

func BenchmarkLanding(b *testing.B) {
	testRuns := func(branches int, reds ...int) bench.Cell {
		most := 0
		for _, red := range reds {
			w := testrig.NewWorld(b)
			kinds := slices.Repeat([]string{"green"}, branches)
			green := branches
			if red >= 0 {
				kinds[red] = "stubborn"
				green = branches - 1
			}
			ids := landingShop(w, kinds, "--max-parallel", fmt.Sprint(branches))
			testrig.Eventually(b, "the reports", func() bool { return countGroup(w, threads.GroupReview) == branches })
			w.Agents(append([]string{"follow", "shop"}, ids...)...)
			for range branches / 16 { // ten times the work gets ten times the patience
				testrig.Await(func() bool { return !runnerLives(w) })
			}
			files, _ := os.ReadDir(w.Clone)
			if done := countGroup(w, threads.GroupDone); done != green || len(files) < green {
				b.Errorf("%d of %d are done, and the base has %d files", done, green, len(files))
			}
			most = max(most, len(homeFile(w, "runs")))
		}
		return bench.Cell{bench.Count(most), bench.Count(most).Over(bench.Count(branches))}
	}
	const floor = "a run for each branch"
	bench.Report(b, "test runs that land 16 green branches; 160", floor,
		bench.AtMost.Of(2), testRuns(16, -1), testRuns(160, -1))
	bench.Report(b, "with a red one first, in the middle or last, at worst; with the 80th of 160 red", floor,
		bench.AtMost.Of(10), testRuns(16, 0, 7, 15), testRuns(160, 79))
}

// All that follow adds to the test is timed, so the gate's own share is less.
func BenchmarkGate(b *testing.B) {
	const test = 5 * time.Second
	landing := func(files int) bench.Cell {
		w := testrig.NewWorld(b).With("AGENTS_TEST_TIMERS=nudge-gather-brief=0s") // `wait` then ends with the landing
		testrig.Write(b, filepath.Join(w.Clone, ".agents.toml"), "test_command = 'sleep 5'")
		w.Agents("init", "shop", "--goal", "g")
		work := fmt.Sprintf(`for i in $(seq %d); do seq 100 > f$i.js; echo 'test("a", () => {})' > f$i.test.js; done
			git add -A; git commit -qm work; agents report --status done`, files/2)
		w.Feed(fmt.Sprintf("- {id: api, brief: b, command: %q}", work), "propose", "shop", "-")
		w.Agents("go", "shop", "api")
		testrig.Eventually(b, "the report", func() bool { return countGroup(w, threads.GroupReview) == 1 })

		taken := bench.Time(func() {
			w.Agents("follow", "shop", "api")
			w.Agents("wait", "shop", "--skip-progress")
		})
		if countGroup(w, threads.GroupDone) != 1 {
			b.Error("it did not land")
		}
		return bench.Cell{bench.Series{taken}.Over(bench.Series{test}), bench.Series{taken}.Median()}
	}
	bench.Report(b, "from `follow` to `landed`, gate included, with a 5 s test; 20 files, 200", "the test alone",
		bench.Under.Of(1.1), landing(20), landing(200))
}
