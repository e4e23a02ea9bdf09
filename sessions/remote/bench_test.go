package remote_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"agents/internal/sshrig"
	"agents/internal/testrig"
	"agents/threads"
)

const latency = 100 * time.Millisecond

// fleet opens that many idle threads on each of that many machines, and then puts them 100 ms away.
func fleet(b *testing.B, machines, each int) (s shop, far []*sshrig.Machine) {
	s = newShop(b)
	var specs []threads.Spec
	for m := range machines {
		far = append(far, s.machine(fmt.Sprint("m", m)))
		for i := range each {
			specs = append(specs, on(fmt.Sprint("m", m), fmt.Sprintf("m%d-t%d", m, i), idle))
		}
	}
	s.open(specs...)
	s.Agents("overview", "shop")
	for _, m := range far {
		m.Delay(latency)
	}
	return s, far
}

// medians times a verb in each shop by turns, so that noise falls on all alike. They are in milliseconds.
func medians(verb string, shops ...shop) []float64 {
	const rounds = 11
	times := make([][]time.Duration, len(shops))
	for range rounds {
		for i, s := range shops {
			began := time.Now()
			s.Agents(verb, "shop")
			times[i] = append(times[i], time.Since(began))
		}
	}
	var all []float64
	for _, taken := range times {
		slices.Sort(taken)
		all = append(all, taken[rounds/2].Seconds()*1000)
	}
	return all
}

// BenchmarkMachinesSideBySide should show a ratio of at most 1.3, and one call to each machine.
func BenchmarkMachinesSideBySide(b *testing.B) {
	one, _ := fleet(b, 1, 5)
	four, far := fleet(b, 4, 5)
	for _, verb := range []string{"overview", "tick"} {
		ms := medians(verb, one, four)
		b.ReportMetric(ms[0], verb+"-1-ms")
		b.ReportMetric(ms[1]/ms[0], verb+"-4/1")
		before := far[0].Calls()
		four.Agents(verb, "shop")
		b.ReportMetric(float64(far[0].Calls()-before), verb+"-calls/machine")
	}
}

// BenchmarkReach shows how a look grows with threads and with machines, and what it costs when every branch has moved.
func BenchmarkReach(b *testing.B) {
	for _, size := range [][2]int{{1, 1}, {1, 25}, {1, 100}, {16, 2}} {
		b.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(b *testing.B) {
			s, _ := fleet(b, size[0], size[1])
			b.ReportMetric(medians("overview", s)[0], "overview-ms")
			for _, v := range s.do("overview", "shop").Threads {
				testrig.Git(b, v.Worktree, "commit", "--allow-empty", "-m", string(v.ID))
			}
			began := time.Now()
			s.Agents("overview", "shop")
			b.ReportMetric(time.Since(began).Seconds()*1000, "all-moved-ms")
		})
	}
}
