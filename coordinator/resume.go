package coordinator

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"agents/coordinator/internal/records"
	"agents/internal/fault"
	"agents/internal/store"
	"agents/internal/text"
	"agents/sessions"
	"agents/sessions/engines"
	"agents/threads"
)

// ResumeOptions are the flags of `resume`.
type ResumeOptions struct {
	Takeover bool
	Confirm  string
	Reopen   bool
}

// Resume makes the caller the lead. Its result has an error if some thread could not be reopened.
func (p *Project) Resume(ctx context.Context, options ResumeOptions) (result Result, err error) {
	if p.record.Archived {
		return result, p.checkInCharge()
	}
	board, err := p.reconcile(ctx)
	if err != nil {
		return result, err
	}
	err = p.updateProject(ctx, func(tx store.Querier, record *records.Project) error {
		me, old := p.me(), record.Lead
		if !old.Is(me) && options.Takeover {
			if why := p.project(record).live(board); why != "" {
				if err := needConfirm(options.Confirm, why); err != nil {
					return err
				}
			}
			record.Deposed = append(record.Deposed, old)
		} else if !old.Is(me) && old.Live() {
			return fault.New(fault.CoordinatorLive, "another lead (%s) is at work on %s", old, p.Slug).
				WithFix("ask the user, then run: agents resume %s --takeover --confirm WORDS", p.Slug)
		}
		record.Lead, record.ToolDirs = me, toolDirs()
		record.Deposed = slices.DeleteFunc(record.Deposed, func(l records.Lead) bool { return l.Is(me) || !l.Live() })
		p.record = record
		receipt := store.Receipt{What: "resume", Confirm: strings.TrimSpace(options.Confirm)}
		if options.Takeover && !old.Is(me) {
			receipt.Detail = "taken over from " + old.String()
		}
		result.Receipt, err = p.receipt(ctx, tx, receipt)
		return err
	})
	if err == nil && options.Reopen {
		err = p.reopen(ctx, board, &result)
	}
	return result, err
}

// live says what is live among these threads or in another lead, or "".
func (p *Project) live(board []sighted) string {
	if why := liveThreads(board); why != "" {
		return why
	}
	if lead := p.record.Lead; !lead.Is(p.me()) && lead.Live() {
		return fmt.Sprintf("another lead (%s) is live", lead)
	}
	return ""
}

func liveThreads(board []sighted) string {
	var ids []threads.ID
	for _, s := range board {
		if s.Live() {
			ids = append(ids, s.ID)
		}
	}
	switch len(ids) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("1 thread is live: %s", ids[0])
	}
	return fmt.Sprintf("%d threads are live: %s", len(ids), text.Clip(text.Join(ids), 400))
}

// reopen opens the orphans as `go` last authorised them, and starts the runner if anything is left for it.
func (p *Project) reopen(ctx context.Context, board []sighted, result *Result) error {
	socket := sessions.DefaultSocket()
	if err := sessions.CheckSocket(ctx, socket); err != nil {
		return err
	}
	var orphans []threads.ID
	for _, s := range board {
		if s.Status == threads.Orphaned {
			orphans = append(orphans, s.ID)
		}
	}
	var mu sync.Mutex
	err := p.depart(ctx, "reopen", orphans, 0, func(r Result) {
		mu.Lock()
		defer mu.Unlock()
		if r.Err != nil {
			result.Err = fmt.Errorf("%s could not be reopened: %w", r.Thread.ID, r.Err)
			result.Notes = append(result.Notes, result.Err.Error())
		} else {
			result.Notes = append(result.Notes, fmt.Sprintf("%s was reopened, and is %s", r.Thread.ID, r.Thread.Status))
		}
	}, func(t *threads.Thread) ([]string, error) {
		plan := *t.Plan
		plan.Fresh = false
		// One that had handed over to the lead has nothing to carry on with until it hears more.
		plan.Quiet = t.Report.Says(threads.ReportDone, threads.ReportBlocked, threads.ReportFailed) && plan.Engine.Kind != engines.Shell
		if t.Plan = &plan; t.Machine != "" { // it keeps its own tmux server, and its engine is there
			return nil, nil
		}
		plan.Socket = socket
		return nil, engines.CheckInstalled(plan.Engine)
	})
	if err != nil {
		return err
	}
	if pending, err := p.Pending(ctx); err != nil || !pending || p.runnerAlive() {
		return err
	}
	result.Notes = append(result.Notes, "the runner was started")
	return p.ensureRunner(ctx)
}
