package landing

import (
	"fmt"

	"agents/internal/git"
	"agents/threads"
)

// NotDone is why most landings wait.
const NotDone = "it has not been reported done"

// Readiness says whether a followed thread has a head to land.
type Readiness struct {
	Head string
	// Why says what it waits for, where there is no Head.
	Why string
	// Astray is set where its work was reported done, but not at the head that would land.
	Astray bool
}

// Ready decides that for a thread whose branch is at tip. The order of the cases is the rule.
func Ready(t *threads.Thread, tip string) Readiness {
	l, done := t.Landing, Vouched(t)
	switch {
	case l.PinDone, l.Pin != "" && done == l.Pin:
		return Readiness{Head: l.Pin}
	case done == "":
		return Readiness{Why: NotDone}
	case l.Pin != "":
		return Readiness{Astray: true, Why: fmt.Sprintf("it is pinned to %s, and what was reported done is %s", git.Short(l.Pin), git.Short(done))}
	case t.Accepted == nil && tip != done:
		return Readiness{Astray: true, Why: fmt.Sprintf("its branch is at %s, and what was reported done is %s", git.Short(tip), git.Short(done))}
	}
	return Readiness{Head: done}
}

// Vouched returns the head that was accepted or stands reported done, if any.
func Vouched(t *threads.Thread) string {
	switch {
	case t.Accepted != nil:
		return t.Accepted.Head
	case t.Report == nil || t.Mending():
		return ""
	case t.Report.Says(threads.ReportDone):
		return t.Report.Head
	case t.Following() && t.Landing.Back != nil && t.Status == threads.Exited:
		return t.Report.Head // a quick command can mend, report and exit before our own message is typed and supersedes that
	}
	return ""
}
