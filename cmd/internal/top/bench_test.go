package top_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/creack/pty"

	"agents/internal/testrig"
	"agents/threads"
)

// BenchmarkTop has 100 threads running. It reports the time to the first frame against that of overview,
// and the share of a core that an idle board takes, with the tmux and git that it starts.
func BenchmarkTop(b *testing.B) {
	w := testrig.NewWorld(b)
	specs := make([]threads.Spec, 100)
	for i := range specs {
		specs[i] = threads.Spec{ID: threads.ID(fmt.Sprint("t", i)), Command: "echo at work; exec cat"}
	}
	start(w, "shop", specs...)
	reaches(w, "t99", threads.GroupWorking)
	// session runs a verb on a terminal until a thread shows, and then for as long as it is told to stay.
	session := func(verb string, stay time.Duration) (first, cpu time.Duration) {
		cmd, began := w.Command("agents", verb), time.Now()
		terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 160, Rows: 50})
		testrig.Must(b, err)
		defer terminal.Close()
		for seen, buf := []byte(nil), make([]byte, 64<<10); !bytes.Contains(seen, []byte("shell")); {
			n, err := terminal.Read(buf)
			testrig.Must(b, err)
			seen = append(seen, buf[:n]...)
		}
		first = time.Since(began)
		go func() { _, _ = io.Copy(io.Discard, terminal) }()
		time.Sleep(stay)
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
		return first, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	for b.Loop() {
		var overview, top []time.Duration
		for range 21 {
			first, _ := session("overview", 0)
			overview = append(overview, first)
			first, _ = session("top", 0)
			top = append(top, first)
		}
		slices.Sort(overview)
		slices.Sort(top)
		b.ReportMetric(float64(top[10])/float64(overview[10]), "x-overview")
		b.ReportMetric(float64(top[10])/1e6, "ms-first-frame")

		const settle, idle = 15 * time.Second, time.Minute
		_, starting := session("top", settle)
		_, whole := session("top", settle+idle)
		b.ReportMetric(100*float64(whole-starting)/float64(idle), "%core-idle")
	}
}
