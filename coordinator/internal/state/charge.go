package state

import (
	"slices"

	"agents/coordinator/internal/caller"
	"agents/internal/fault"
)

// Who names the caller in a receipt.
func (p *Project) Who() string {
	switch me := p.Me(); {
	case p.Actor != "":
		return p.Actor
	case p.Record.Lead.Is(me):
		return "lead (" + me.String() + ")"
	default:
		return "user (" + me.String() + ")"
	}
}

// CheckNotDeposed refuses a lead that another has taken over from. Anyone else may be a person in another terminal.
func (p *Project) CheckNotDeposed() error {
	me := p.Me()
	if p.Record.Lead.Is(me) || !slices.ContainsFunc(p.Record.Deposed, func(old caller.Identity) bool { return old.Is(me) && old.Live() }) {
		return nil
	}
	return fault.New(fault.NotCoordinator, "another lead (%s) has taken over %s", p.Record.Lead, p.Slug).
		WithFix("leave the project to it, or ask the user whether to run: agents resume %s --takeover --confirm WORDS", p.Slug)
}

// CheckInCharge is for the verbs that move a project on.
func (p *Project) CheckInCharge() error {
	if p.Record.Archived {
		return fault.New(fault.WrongState, "project %s is archived", p.Slug).WithFix("start another with agents init")
	}
	return p.CheckNotDeposed()
}
