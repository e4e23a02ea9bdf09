package coordinator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"agents/coordinator/internal/records"
	"agents/inbox"
	"agents/internal/lock"
	"agents/internal/store"
	"agents/internal/text"
	"agents/sessions"
	"agents/sessions/engines"
)

// Door is how a lead is told that events need it.
type Door string

// The doors.
const (
	ByWait   Door = "wait"        // it runs `agents wait`
	ByHook   Door = "hook"        // Claude Code runs the wake hook
	ByQueue  Door = "codex queue" // the runner hands Codex the line
	ByTyping Door = "typing"      // the launcher of a lead that agents opened types it
)

// batchPatience is how long a nudge that may have gone unheard stands for later events too.
const batchPatience = 5 * time.Minute

// nudges reports whether the lead may be nudged. Unarmed, a hook that the user installed, or --detach, allows it.
func (p *Project) nudges() bool {
	mode := p.record.Wake.Mode
	return !p.record.Archived && mode != records.Passive && mode != records.Disarmed
}

// detachedLeadLives reports whether the lead is the one that `init --detach` opened, and still runs.
func (p *Project) detachedLeadLives() bool {
	opened, lead := p.record.Detached, p.record.Lead
	return opened != nil && lead.Pane == opened.Run.Pane && lead.Live() && opened.Run.Launcher.Alive()
}

func (p *Project) typedInto() bool {
	return p.detachedLeadLives() && p.record.Detached.Plan.Engine.Kind != engines.Claude
}

// door returns the lead's, or "" if it has none.
func (p *Project) door() Door {
	switch lead := p.record.Lead; {
	case p.record.Wake.Mode == records.Monitor && lock.Held(p.file(waitLock)):
		return ByWait
	case !p.nudges():
		return ""
	case p.typedInto():
		return ByTyping
	case p.hooked():
		return ByHook
	case p.scheduled() && lead.Codex != engines.CodexSession{} && lead.Live():
		return ByQueue
	case lock.Held(p.file(waitLock)):
		return ByWait
	}
	return ""
}

// readyForNudge allows one nudge for a batch. A batch ends when its events are read, or the lead has had a turn.
func readyForNudge(need inbox.Need, last records.Nudge, lead engines.Rest, now time.Time) bool {
	return !lead.Busy && (need.Earlier == 0 || lead.Since.After(last.When) || now.Sub(last.When) > batchPatience)
}

// claimNudge returns the line for the lead if one is due, having recorded it, so that only one caller gets it.
// held says that one will be due once the lead is ready.
func (p *Project) claimNudge(ctx context.Context, door Door, rest func() engines.Rest) (line string, held bool, err error) {
	last := p.record.Wake.Nudge
	need, err := inbox.Needing(ctx, p.db, string(p.Slug), last.Through)
	if err != nil || need.Newest <= last.Through {
		return "", false, err
	}
	if !readyForNudge(need, last, rest(), time.Now()) {
		return "", true, nil
	}
	_ = p.Foresee(ctx) // what a reported head runs into belongs in the same batch
	if need, err = inbox.Needing(ctx, p.db, string(p.Slug), last.Through); err != nil || need.Newest <= last.Through {
		return "", false, err
	}
	err = p.updateProject(ctx, func(tx store.Querier, record *records.Project) error {
		if record.Wake.Nudge.Through != last.Through {
			return nil
		}
		record.Wake.Nudge = records.Nudge{Through: need.Newest, When: time.Now()}
		line = fmt.Sprintf("agents: %s has %s for you. Run: agents context %[1]s", p.Slug, text.Count(need.Count, "unread event"))
		_, err := p.receipt(ctx, tx, store.Receipt{What: "nudge", Detail: text.Count(need.Count, "event") + " by " + string(door)})
		return err
	})
	if err != nil {
		return "", false, err
	}
	return line, false, nil
}

// Nudge tells an idle lead that events need it, where that takes a process of ours. held says to try again soon.
func (p *Project) Nudge(ctx context.Context) (held bool, err error) {
	if err := p.refresh(ctx); err != nil {
		return false, err
	}
	door, last := p.door(), p.record.Wake.Nudge
	var rest func() engines.Rest
	var deliver func(context.Context, string) error
	switch opened, codex := p.record.Detached, p.record.Lead.Codex; door {
	case ByQueue:
		rest, deliver = codex.Rest, codex.Queue
	case ByTyping:
		rest = func() engines.Rest { return p.local.LeadsRest(opened) }
		deliver = func(ctx context.Context, line string) error {
			_, err := p.local.Send(ctx, opened, sessions.NewMessage(ourName, line))
			return err
		}
	default:
		return false, nil
	}
	line, held, err := p.claimNudge(ctx, door, rest)
	if line == "" {
		return held, err
	}
	ctx = context.WithoutCancel(ctx) // it is claimed, so it must go out
	if err = deliver(ctx, line); err == nil {
		return false, nil
	}
	err = fmt.Errorf("the lead could not be nudged: %w", err)
	return false, errors.Join(err, p.fileLapse(ctx, "nudge", err), p.updateProject(ctx, func(tx store.Querier, record *records.Project) error {
		record.Wake.Nudge = last // so that it is tried again
		_, err := p.receipt(ctx, tx, store.Receipt{What: "nudge", Detail: "failed"})
		return err
	}))
}

// fileLapse files, at most once a day, that a duty of the wake failed. It wakes nobody.
func (p *Project) fileLapse(ctx context.Context, kind inbox.Kind, cause error) error {
	return p.write(ctx, func(tx store.Querier) error {
		key := string(kind) + ":" + time.Now().Format(time.DateOnly)
		_, err := p.fileEvent(ctx, tx, &inbox.Event{Kind: kind, From: ourName, Key: key, Text: cause.Error(), Progress: true})
		return err
	})
}
