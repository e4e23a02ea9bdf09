package service

import (
	"context"
	"math"
	"time"

	"agents/guard/internal/ledger"
	"agents/guard/internal/review"
)

// chart is the hook's calls over time, as bars 10 units apart in a picture 100 high.
type chart struct {
	Span  span
	Spans []span
	Bars  []bar
	Ticks []string
	Top   int
	Sum   ledger.Count
}

type span struct {
	ID, Name    string
	bars, hours int
	tick, label string // layouts of time
}

type bar struct {
	ledger.Count
	Label string
	X     int
	// Where each part starts, from the top. All of them end at the bottom.
	All, Flags, Refusals float64
}

// Width is that of the whole picture.
func (c chart) Width() int { return 10 * len(c.Bars) }

func drawChart(ctx context.Context, book *review.Book, id string, now time.Time) (chart, error) {
	c := chart{Spans: []span{
		{"", "24 hours", 24, 1, "15:04", "Mon 15:04"},
		{"week", "7 days", 28, 6, "Mon 2", "Mon 2 Jan 15:04"},
		{"month", "30 days", 30, 24, "2 Jan", "Mon 2 Jan"},
	}}
	for i, s := range c.Spans {
		if i == 0 || s.ID == id {
			c.Span = s
		}
	}
	step := time.Duration(c.Span.hours) * time.Hour
	// Calls are counted by the hour of UTC, so the last bar starts at the one nearest its round local time.
	last := now.Truncate(time.Hour)
	last = last.Add(-time.Duration(last.Hour()%c.Span.hours) * time.Hour)
	from := last.Add(-time.Duration(c.Span.bars-1) * step)
	counts, err := book.Ledger.Over(ctx, book.Key, from, step, c.Span.bars)
	for _, count := range counts {
		c.Top, c.Sum = max(c.Top, count.Calls), c.Sum.Plus(count)
	}
	c.Top = roundUp(c.Top)
	y := func(n int) float64 { // one refusal among thousands of calls still shows
		return 100 - math.Round(max(1000*float64(n)/float64(c.Top), float64(20*min(n, 1))))/10
	}
	for i, count := range counts {
		start := from.Add(time.Duration(i) * step)
		c.Bars = append(c.Bars, bar{count, start.Format(c.Span.label), 10 * i, y(count.Calls), y(count.Flagged), y(count.Refused)})
	}
	const ticks = 4
	for i := range ticks {
		c.Ticks = append(c.Ticks, from.Add(time.Duration(i*c.Span.bars)*step/ticks).Format(c.Span.tick))
	}
	return c, err
}

// roundUp returns a round top for the axis.
func roundUp(n int) int {
	for unit := 1; ; unit *= 10 {
		for _, top := range []int{4, 6, 8, 10, 20, 30} {
			if top*unit >= n {
				return top * unit
			}
		}
	}
}
