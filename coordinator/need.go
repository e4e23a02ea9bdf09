package coordinator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"agents/internal/text"
	"agents/threads"
)

// ByNeed orders threads for a person: by group, those that most need one first, and then the longest wait first.
func ByNeed(ts []*View) []*View {
	groups := threads.Groups()
	return slices.SortedStableFunc(slices.Values(ts), func(a, b *View) int {
		return cmp.Or(cmp.Compare(slices.Index(groups, a.Group), slices.Index(groups, b.Group)), a.InGroupSince().Compare(b.InGroupSince()))
	})
}

// InGroupSince is when the thread came to be as it is: the time of its report, where that is what it waits with.
func (v *View) InGroupSince() time.Time {
	byReport := v.Group == threads.GroupReview || v.Group == threads.GroupWaiting && v.Prompt == nil && v.Cause == ""
	if byReport && v.Report != nil && !v.Report.When.IsZero() {
		return v.Report.When
	}
	return v.Since
}

// Latest is the one thing most worth knowing about a thread. It may be in its worker's words.
func (v *View) Latest() string {
	if v.Status == threads.Exited && v.Group != threads.GroupExited && v.ExitCode != nil && *v.ExitCode != 0 {
		return fmt.Sprintf("exit code %d; %s", *v.ExitCode, v.news()) // a report of done must not hide a failure
	}
	return v.news()
}

func (v *View) news() string {
	switch {
	case v.Prompt != nil:
		return fmt.Sprintf("asks (%s): %s", v.Prompt.Tool, v.Prompt.Summary)
	case v.Cause != "":
		return v.Cause
	case v.landingNews() != "":
		return v.landingNews()
	case v.Group == threads.GroupExited && v.ExitCode != nil:
		return fmt.Sprintf("exit code %d", *v.ExitCode)
	case v.Group == threads.GroupQueued && len(v.After) > 0:
		return "after " + text.Join(v.After)
	case v.Report != nil && v.Report.Text != "":
		return fmt.Sprintf("%s: %s", v.Report.Status, v.Report.Text)
	case v.Report != nil:
		return string(v.Report.Status)
	case v.Name != string(v.ID):
		return v.Name
	}
	return ""
}
