package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"agents/coordinator/internal/records"
	"agents/inbox"
	"agents/internal/fault"
	"agents/internal/lock"
	"agents/internal/store"
	"agents/internal/text"
	"agents/sessions"
	"agents/sessions/engines"
	"agents/threads"
)

const (
	// armLock is held from recording a scheduler until its runner is up, so that nobody takes it for dead.
	armLock = "arm.lock"
	// waitLock is held by an `agents wait`.
	waitLock = "wait.lock"
)

// Wake says what keeps the project moving.
type Wake struct {
	// Mode is what was armed, or else "auto" for a lead that is woken without that, or else "none".
	Mode  string `json:"mode"`
	Every string `json:"every,omitempty"`
	// By is how the lead hears of an event. It is empty if it would not.
	By Door `json:"by,omitempty"`
	// Alive says whether the process behind the mode runs now. A mode that has none leaves it out.
	Alive *bool `json:"alive,omitempty"`
	// Runner is set while the project's runner lives.
	Runner bool `json:"runner,omitempty"`
	// Lacks says what keeps the mode from waking the lead, and the cure.
	Lacks string `json:"lacks,omitempty"`
}

// Wake looks at who would wake the lead now.
func (p *Project) Wake() Wake {
	armed := p.record.Wake
	w := Wake{Mode: string(cmp.Or(armed.Mode, records.Disarmed)), Every: armed.Every, Runner: p.runnerAlive()}
	if p.record.Archived {
		return Wake{Mode: string(records.Disarmed), Runner: w.Runner}
	}
	door := p.door()
	if door == ByHook || door == ByWait || w.Runner {
		w.By = door
	}
	switch armed.Mode {
	case records.Unarmed:
		if w.By != "" && w.By != ByWait {
			w.Mode, w.Alive = "auto", new(true)
		}
	case records.Monitor:
		if w.Alive = new(door == ByWait); door != ByWait {
			w.Lacks = fmt.Sprintf("no wait is running; run in the background: agents wait %s --skip-progress", p.Slug)
		}
	case records.Scheduler:
		switch w.Alive = new(w.Runner); {
		case !w.Runner:
			w.Lacks = fmt.Sprintf("the runner has died; start it again: agents resume %s --reopen", p.Slug)
		case !p.record.Lead.Live():
			w.Lacks = fmt.Sprintf("the lead has ended; the next one runs: agents resume %s", p.Slug)
		case door == "":
			w.Lacks = fmt.Sprintf("this lead cannot be nudged; Claude Code needs `agents setup claude`, and any other runs: agents wait %s", p.Slug)
		}
	}
	if lead := p.record.Detached; lead != nil && lead.Run.Launcher == p.record.Lead.Process && !p.record.Lead.Live() {
		w.Lacks = fmt.Sprintf("the lead agent has ended, and its last screen is in %s; the next lead runs: agents resume %s", p.folder(lead.ID).Screen(), p.Slug)
	}
	return w
}

// Arm records who wakes the project, and starts the scheduler. every is nil unless it was given.
func (p *Project) Arm(ctx context.Context, mode string, every *string) (result Result, err error) {
	armed, err := parseArming(mode, every)
	if err != nil {
		return result, err
	}
	if armed.Mode == records.Scheduler {
		if err := sessions.CheckSocket(ctx, sessions.DefaultSocket()); err != nil {
			return result, err
		}
	}
	release, err := lock.Take(ctx, p.file(armLock))
	if err != nil {
		return result, err
	}
	defer release()
	receipt := store.Receipt{What: "tick --arm", Detail: strings.TrimSpace(mode + " " + armed.Every)}
	if result.Receipt, err = p.setWake(ctx, armed, receipt); err != nil {
		return result, err
	}
	if armed.Mode == records.Monitor {
		result.Next = []string{fmt.Sprintf("agents wait %s --skip-progress", p.Slug)}
	}
	if armed.Mode != records.Scheduler {
		p.awaitRunnersExit(ctx)
	} else if err := p.ensureRunner(ctx); err != nil {
		return result, fmt.Errorf("the scheduler is armed, but its runner did not start: %w", err)
	}
	return result, nil
}

func parseArming(mode string, every *string) (records.Wake, error) {
	armed := records.Wake{Mode: records.WakeMode(mode)}
	switch modes := []records.WakeMode{records.Scheduler, records.Monitor, records.Passive}; {
	case !slices.Contains(modes, armed.Mode):
		return armed, fault.New(fault.Usage, "--arm %q is not a way to wake a project", text.Clip(mode, 80)).WithFix("%s", text.Suggest(armed.Mode, modes))
	case armed.Mode != records.Scheduler && every != nil:
		return armed, fault.New(fault.Usage, "%s has no schedule", mode).WithFix("leave --every out, or use --arm scheduler")
	case armed.Mode != records.Scheduler:
		return armed, nil
	}
	schedule, err := ParseSchedule(*cmp.Or(every, new(defaultSchedule)))
	armed.Every = schedule.Spec
	return armed, err
}

// Disarm ends the wake: nothing nudges the lead until it is armed again. Queued and followed threads carry on.
func (p *Project) Disarm(ctx context.Context) (result Result, err error) {
	if p.record.Archived || p.record.Wake.Mode == records.Disarmed {
		result.Notes = []string{fmt.Sprintf("%s was disarmed already", p.Slug)}
		return result, nil
	}
	if result.Receipt, err = p.setWake(ctx, records.Wake{Mode: records.Disarmed}, store.Receipt{What: "tick --disarm"}); err == nil {
		p.awaitRunnersExit(ctx)
	}
	return result, err
}

func (p *Project) setWake(ctx context.Context, armed records.Wake, r store.Receipt) (receipt *store.Receipt, err error) {
	err = p.updateProject(ctx, func(tx store.Querier, record *records.Project) error {
		if err := p.project(record).checkInCharge(); err != nil {
			return err
		}
		record.Wake.Mode, record.Wake.Every = armed.Mode, armed.Every
		p.record = record
		receipt, err = p.receipt(ctx, tx, r)
		return err
	})
	return receipt, err
}

// awaitRunnersExit gives a runner that has nothing left the moment it needs to go.
func (p *Project) awaitRunnersExit(ctx context.Context) {
	for deadline := time.Now().Add(3 * time.Second); p.runnerAlive() && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if pending, err := p.Pending(ctx); pending || err != nil {
			return
		}
	}
}

// TakeIn brings the record up to date with the mailboxes, tmux and git.
func (p *Project) TakeIn(ctx context.Context) error {
	_, err := p.reconcile(ctx)
	return err
}

// Hurried reports whether something waits on the runner's polling: a queue, a landing, or a mailbox that cannot be watched.
func (p *Project) Hurried(ctx context.Context) bool {
	ts, err := records.Current(ctx, p.db, p.Slug)
	return err != nil || slices.ContainsFunc(ts, func(t *threads.Thread) bool {
		return needsRunner(t) || t.Machine != "" && t.Live()
	})
}

// Schedule returns the scheduler's, if one is armed.
func (p *Project) Schedule(ctx context.Context) (Schedule, bool) {
	_ = p.refresh(ctx) // or the last one stands
	schedule, err := ParseSchedule(p.record.Wake.Every)
	return schedule, err == nil && p.scheduled()
}

func (p *Project) scheduled() bool {
	return p.record.Wake.Mode == records.Scheduler && !p.record.Archived
}

// wakeNeedsRunner reports whether the runner must stay for the wake's sake. Unarmed, that is while there can be
// news for a lead that agents opened, or for the notify command.
func (p *Project) wakeNeedsRunner(ctx context.Context, ts []*threads.Thread) bool {
	live := slices.ContainsFunc(ts, (*threads.Thread).Live)
	if p.scheduled() {
		return true
	}
	if cfg, _ := p.home.Load(); len(cfg.NotifyCommand()) > 0 && (live || p.detachedLeadLives()) {
		return true
	}
	if !p.nudges() || !p.typedInto() {
		return false
	}
	news, _ := inbox.Needing(ctx, p.db, string(p.Slug), p.record.Wake.Nudge.Through)
	return live || news.Newest > p.record.Wake.Nudge.Through
}

// withWake wraps the emit of a verb that opens threads. With its first success it starts the runner, if the wake
// needs that, and says so if nobody will wake the lead.
func (p *Project) withWake(ctx context.Context, emit func(Result)) func(Result) {
	var first sync.Once
	return func(r Result) {
		if r.Err == nil {
			first.Do(func() { r.Notes = append(r.Notes, p.project(p.record).seeToWake(ctx)...) })
		}
		emit(r)
	}
}

func (p *Project) seeToWake(ctx context.Context) (notes []string) {
	ts, _ := records.Current(ctx, p.db, p.Slug)
	if !p.runnerAlive() && p.wakeNeedsRunner(ctx, ts) {
		if err := p.ensureRunner(ctx); err != nil {
			notes = append(notes, fmt.Sprintf("the runner did not start: %v", err))
		}
	}
	if w := p.Wake(); w.By == "" && (!p.record.Default || engines.InsideAgent()) { // a person who ran `new` has no lead
		cure := fmt.Sprintf("run agents wait %s, or arm a wake: agents tick %[1]s --arm scheduler", p.Slug)
		if os.Getenv("CLAUDECODE") != "" && !p.hooked() {
			cure = fmt.Sprintf("run agents wait %s, or have the user install the wake hook: agents setup claude", p.Slug)
		}
		notes = append(notes, "nobody will wake the lead: "+cmp.Or(w.Lacks, cure))
	}
	return notes
}

// monitor lets `context` see that a wait is running.
type monitor struct {
	project *Project
	release func()
}

// look is called on each round of the wait, so that it takes over from another wait that has ended.
func (m *monitor) look(ctx context.Context) {
	if m.release == nil {
		m.release = lock.Try(m.project.file(waitLock))
	}
	if m.project.record.Wake.Mode == records.Monitor && !m.project.looksOnly {
		_ = m.project.Foresee(ctx) // `tick` shows what fails here; a wait must go on
	}
}

func (m *monitor) close() {
	if m.release != nil {
		m.release()
	}
}

// tickWake is the wake's part of a tick. Where no runner lives, a timer's tick tells the lead and the user itself.
func (p *Project) tickWake(ctx context.Context) error {
	if p.looksOnly || p.record.Archived {
		return nil
	}
	if err := p.noticeDeadRunner(ctx, nil); err != nil { // a project with no threads is not reconciled
		return err
	}
	err := p.Foresee(ctx)
	if p.runnerAlive() {
		return err
	}
	if lead, me := p.record.Lead, p.me(); !lead.Is(me) || lead.Session != me.Session { // the lead is about to be shown the events
		_, nudgeErr := p.Nudge(ctx)
		err = cmp.Or(err, nudgeErr)
	}
	return cmp.Or(err, p.Notify(ctx))
}
