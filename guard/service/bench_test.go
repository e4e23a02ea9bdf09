package service_test

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkEvaluate has 64 clients take turns between /healthz and verdicts, and reports the median ratio of their rates.
func BenchmarkEvaluate(b *testing.B) {
	w, c := machine(b), newClient(b)
	base := serve(w).URL
	join(w, base, true)
	const clean = "from decimal import Decimal\n\n\ndef total(lines):\n    return sum(Decimal(line.price) for line in lines)\n"
	var sent, flagged atomic.Int64
	rate := func(route string, flagEvery int) float64 {
		bodies := make([]string, 3200)
		for i := range bodies {
			if n := int(sent.Add(1)); flagEvery > 0 && i%flagEvery == 0 {
				bodies[i] = request("shop", n, "import boto3\n"+clean)
				flagged.Add(1)
			} else if flagEvery > 0 {
				bodies[i] = request("shop", n, clean)
			}
		}
		var clients sync.WaitGroup
		start := time.Now()
		for share := range slices.Chunk(bodies, len(bodies)/64) {
			clients.Go(func() {
				for _, body := range share {
					c.want(200, base+route, body, asHook)
				}
			})
		}
		clients.Wait()
		return float64(len(bodies)) / time.Since(start).Seconds()
	}
	var some, every, rates []float64
	for b.Loop() {
		for range 7 {
			mixed, health, all := rate("/evaluate-tool-call", 10), rate("/healthz", 0), rate("/evaluate-tool-call", 1)
			some, every, rates = append(some, mixed/health), append(every, all/health), append(rates, mixed)
		}
	}
	lost := flagged.Load() - int64(len(flags(w)))
	if lost != 0 {
		b.Errorf("%d of %d flags were lost", lost, flagged.Load())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(rates), "verdicts/s")
	b.ReportMetric(median(some), "tenth-flagged/healthz")
	b.ReportMetric(median(every), "all-flagged/healthz")
	b.ReportMetric(float64(lost), "flags-lost")
}

// BenchmarkProjectPage opens the page of a project with 1,000 calls and of one with 100,000, in turn.
func BenchmarkProjectPage(b *testing.B) {
	var clients []*client
	var bases []string
	for _, calls := range []int{1000, 100_000} {
		w, c := machine(b), newClient(b)
		fill(b, w.Dir, history("shop", calls, 29)...)
		base := serve(w, "--data", w.Dir).URL
		join(w, base, true)
		if page := c.want(200, signInLink(w), ""); !strings.Contains(strings.ReplaceAll(page, ",", ""), ">"+strconv.Itoa(calls/20)+" flags<") {
			b.Fatalf("the page does not count the flags of %d calls", calls)
		}
		clients, bases = append(clients, c), append(bases, base)
	}
	times := map[string][]float64{}
	for b.Loop() {
		for range 50 {
			for _, view := range []string{"", "?span=month&show=unmarked"} {
				for i, c := range clients {
					start := time.Now()
					c.want(200, bases[i]+"/"+view, "")
					key := strconv.Itoa(i) + view
					times[key] = append(times[key], time.Since(start).Seconds()*1000)
				}
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times["1"]), "ms/100k")
	b.ReportMetric(median(times["1"])/median(times["0"]), "100k/1k")
	b.ReportMetric(median(times["1?span=month&show=unmarked"])/median(times["0?span=month&show=unmarked"]), "month-100k/1k")
}
