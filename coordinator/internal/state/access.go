package state

import (
	"slices"

	"agents/coordinator/internal/caller"
	"agents/coordinator/internal/records"
	"agents/internal/fault"
	"agents/threads"
)

// Access says what the caller is to a project, going by the project's record as last read.
type Access struct {
	records *Records
	caller  *caller.Caller
}

// Who names the caller in a receipt.
func (a Access) Who() string { return nameIn(a.records.Project(), a.caller) }

// WhoIn is Who for a transaction that has just changed the project's lead.
func (a Access) WhoIn(project *records.ProjectRecord) string { return nameIn(project, a.caller) }

// CheckNotDeposed refuses a lead that another has taken over from. Anyone else may be a person in another terminal.
func (a Access) CheckNotDeposed() error { return checkNotDeposed(a.records.Project(), a.caller) }

// CheckInCharge is for the verbs that move a project on. It also refuses an archived project.
func (a Access) CheckInCharge() error { return checkInCharge(a.records.Project(), a.caller) }

func nameIn(project *records.ProjectRecord, who *caller.Caller) string {
	switch {
	case who.Role != "":
		return who.Role
	case who.Worker != nil:
		return who.Worker.String()
	case project.Lead.Is(who.Identity()):
		return "lead (" + who.Identity().String() + ")"
	}
	return who.Name()
}

func checkNotDeposed(project *records.ProjectRecord, who *caller.Caller) error {
	me := who.Identity()
	deposed := slices.ContainsFunc(project.Deposed, func(old caller.Identity) bool { return old.Is(me) && old.Live() })
	if !deposed || project.Lead.Is(me) {
		return nil
	}
	return fault.New(fault.NotCoordinator, "another lead (%s) has taken over %s", project.Lead, project.Slug).
		WithFix("leave the project to it, or ask the user whether to run: agents resume %s --takeover --confirm WORDS",
			project.Slug)
}

func checkInCharge(project *records.ProjectRecord, who *caller.Caller) error {
	if project.Archived {
		return fault.New(fault.WrongState, "project %s is archived", project.Slug).
			WithFix("start another with agents init")
	}
	return checkNotDeposed(project, who)
}

// CheckNotArchived is for the verbs that move a thread on.
func CheckNotArchived(t *threads.Thread) error {
	if t.Archived {
		return fault.New(fault.WrongState, "thread %s is archived", t.ID).
			WithFix("propose a new thread; its `branch` can name the old one's")
	}
	return nil
}

// CheckNotReviewer is for the verbs that deal with a thread's branch.
func CheckNotReviewer(t *threads.Thread) error {
	if t.IsReviewer() {
		return fault.New(fault.WrongState, "%s is the reviewer of %s, and has no work of its own", t.ID, t.Assignment.Of).
			WithFix("name %s instead", t.Assignment.Of)
	}
	return nil
}
