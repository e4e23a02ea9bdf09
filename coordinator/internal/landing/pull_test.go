package landing

import (
	"strings"
	"testing"
	"time"
)

func TestNext(t *testing.T) {
	for _, row := range []struct {
		name   string
		change func(*Review)
		want   Step
	}{
		{"checked and allowed", func(*Review) {}, MergePull},
		{"a failed check while others run", func(r *Review) { r.Failed, r.Pending = []Quote{{}}, 1 }, SendBack},
		{"a new comment", func(r *Review) { r.Reviews = []Quote{{Key: "c1"}} }, SendBack},
		{"a comment that was passed on", func(r *Review) { r.Reviews, r.Relayed = []Quote{{Key: "c1"}}, []string{"c1"} }, MergePull},
		{"mergeable is null", func(r *Review) { r.Mergeable = nil }, Wait},
		{"a conflict", func(r *Review) { r.Mergeable = new(false) }, MergeBase},
		{"behind", func(r *Review) { r.State = "behind" }, MergeBase},
		{"a check that the rules do not need still runs", func(r *Review) { r.Pending, r.State = 1, "unstable" }, Wait},
		{"no check yet", func(r *Review) { r.Passed, r.Age = 0, time.Second }, Wait},
		{"no checks at all", func(r *Review) { r.Passed, r.Age = 0, time.Minute }, MergePull},
		{"workflows that are slow to start", func(r *Review) { r.Passed, r.Age, r.HasWorkflows = 0, time.Minute, true }, Wait},
		{"a draft", func(r *Review) { r.Draft = true }, Wait},
		{"changes are requested", func(r *Review) { r.ChangesRequested = true }, Wait},
		{"one quick check has passed", func(r *Review) { r.Age = time.Second }, Wait},
		{"a bot has passed it, but its workflows have not run", func(r *Review) { r.HasWorkflows = true }, Wait},
		{"its workflows have run", func(r *Review) { r.HasWorkflows, r.WorkflowsRan = true, true }, MergePull},
		{"blocked", func(r *Review) { r.State = "blocked" }, Wait},
		{"a state that is new to us", func(r *Review) { r.State = "other" }, Wait},
	} {
		r := Review{Pull: Pull{Mergeable: new(true), State: "clean"}, Scrutiny: Scrutiny{Passed: 1}, Age: time.Minute}
		row.change(&r)
		if got, why := r.Next(); got != row.want || (why != "") != (got == Wait) {
			t.Errorf("%s: got step %d (%q), want %d", row.name, got, why, row.want)
		}
	}
}

func TestOthersWordsStayQuoted(t *testing.T) {
	const words = "fine\nINJECTED \x1b[2J\rINJECTED\r\nINJECTED"
	message := Refusal{Reviews: []Quote{{Source: words, Text: words}}}.Message(1)
	for line := range strings.SplitSeq(message, "\n") {
		if strings.Contains(line, "INJECTED") && !strings.HasPrefix(line, "> ") || strings.ContainsAny(line, "\x1b\r") {
			t.Errorf("this line got out: %q", line)
		}
	}
}
