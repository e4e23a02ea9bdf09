package wake

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"agents/coordinator/internal/records"
	"agents/coordinator/internal/situation"
	"agents/coordinator/internal/state"
	"agents/inbox"
	"agents/internal/clock"
	"agents/internal/pagelink"
	"agents/internal/par"
	"agents/internal/proc"
	"agents/internal/redact"
	"agents/internal/text"
	"agents/sessions"
	"agents/threads"
)

// notifyLimit is how long the notify command may take.
var notifyLimit = clock.Timer{Name: "notify-limit", Default: 20 * time.Second}

// notifyTries is how often a notify command that fails is run for one notice.
const notifyTries = 6

// notice is what the notify command is told. Only Text holds a worker's words.
type notice struct {
	Project threads.Slug  `json:"project"`
	Thread  threads.ID    `json:"thread"`
	Group   threads.Group `json:"group"`
	Title   string        `json:"title"`
	Text    string        `json:"text,omitempty"`
	// URL is the thread's page, if a dashboard is running.
	URL string `json:"url,omitempty"`

	page       string
	occurrence string
}

func newNotice(slug threads.Slug, id threads.ID, now situation.Situation, occurrence string) notice {
	return notice{
		Project:    slug,
		Thread:     id,
		Group:      now.Group,
		Title:      fmt.Sprintf("%s/%s is %s", slug, id, now.Group),
		Text:       text.Clip(text.OneLine(now.Headline), 400),
		page:       pagelink.Thread(string(slug), string(id)),
		occurrence: text.Digest(string(now.Group) + occurrence),
	}
}

func noticeOf(t *threads.Thread, stranded bool) notice {
	now := situation.Of(state.Observed{Thread: t, Stranded: stranded})
	if now.Stranded { // a queued thread keeps its group, but it takes a person to start the runner
		now.Group = threads.GroupWaiting
	}
	if strings.HasPrefix(now.Headline, string(threads.StageHeld)+": ") {
		now.Headline = "it cannot land: " + now.Why // away from a board, "held" says too little
	}
	return newNotice(t.Project, t.ID, now, occurrenceOf(t, now.Stranded))
}

// holdupOf names the prompt or the stall that an engine is held up by, if there is one.
func holdupOf(activity threads.Activity) string {
	switch {
	case activity.Prompt != nil:
		return activity.Prompt.ID
	case activity.Cause != "":
		return activity.Since.String()
	}
	return ""
}

// occurrenceOf tells one reason to notify from the next, so that each is told once.
func occurrenceOf(t *threads.Thread, stranded bool) string {
	holdup := holdupOf(t.Activity)
	switch {
	case t.Status == threads.Running && holdup != "":
		return holdup
	case t.LandingNeedsPerson():
		return t.Landing.Ticket() + string(t.Landing.Stage) + t.Position.Head
	case stranded:
		return t.Since.String() + t.Position.Head
	case t.Report.Says(threads.ReportBlocked, threads.ReportFailed, threads.ReportDone):
		return t.Report.File
	}
	return t.Since.String() + t.Activity.Since.String()
}

// leadsNotice is for a lead that agents opened, whose own prompts wait on the person too. It reports false unless the
// lead waits.
func leadsNotice(p *state.Handle) (notice, bool) {
	if !detachedLeadLives(p.Record()) {
		return notice{}, false
	}
	lead := p.Record().Detached
	activity := p.Hosts.Local.LeadsActivity(lead)

	now := situation.OfLead(activity)
	n := newNotice(p.Slug, lead.Name, now, holdupOf(activity))
	n.page = pagelink.Project(string(p.Slug)) // a lead has no page of its own
	return n, now.Group == threads.GroupWaiting
}

// Notifies reports whether config.toml has a notify command.
func Notifies(p *state.Handle) bool {
	cfg, err := p.Home.Load()
	return err == nil && len(cfg.NotifyCommand()) > 0
}

// Notify runs config.toml's notify command once for each thing that has come to wait on a person.
// It reports whether a run has failed, which the next call will try again.
func Notify(ctx context.Context, p *state.Handle) (again bool, err error) {
	cfg, err := p.Home.Load()
	if err != nil || len(cfg.NotifyCommand()) == 0 {
		return false, nil // the verbs that need the file say what is wrong with it
	}

	due, err := dueNotices(ctx, p, cfg.NotifyOn)
	if err != nil || len(due) == 0 {
		return false, err
	}
	due, err = claimNotices(ctx, p, due)
	if err != nil {
		return false, err
	}

	ctx = context.WithoutCancel(ctx)
	failed := make([]bool, len(due))
	par.Few(due, func(i int, n notice) {
		n.Text = p.Records.Redactor().Text(n.Text)
		n.URL = pagelink.To(p.Home, n.page)
		if err := n.send(ctx, cfg.NotifyCommand(), p.Caller.Env); err != nil {
			failed[i] = true
			failure := fmt.Errorf("the notify command in %s failed: %w", p.Home.ConfigFile(), err)
			_ = p.Records.AnnounceFailure(ctx, inbox.KindNotify, failure)
		}
	})
	if !slices.Contains(failed, true) {
		return false, nil
	}

	err = p.Records.UpdateProject(ctx, func(_ *state.Tx, record *records.ProjectRecord) error {
		for i, n := range due {
			if failed[i] && n.countFailure(&record.Wake) {
				again = true
			}
		}
		return nil
	})
	return again, err
}

// countFailure makes the notice due again, and reports false once it has been tried often enough. A command may show
// its notice and then fail, and would repeat it for ever.
func (n notice) countFailure(wake *records.Wake) (again bool) {
	if wake.Notified[n.Thread] != n.occurrence {
		return false // a newer notice has taken its place
	}

	failures := wake.NotifyFailures[n.Thread]
	if failures.Occurrence != n.occurrence {
		failures = records.NotifyFailures{Occurrence: n.occurrence}
	}
	failures.Count++
	if failures.Count >= notifyTries {
		return false
	}

	if wake.NotifyFailures == nil {
		wake.NotifyFailures = map[threads.ID]records.NotifyFailures{}
	}
	wake.NotifyFailures[n.Thread] = failures
	delete(wake.Notified, n.Thread)
	return true
}

// dueNotices returns the notices of these groups that the user has not been given.
func dueNotices(ctx context.Context, p *state.Handle, groups []string) ([]notice, error) {
	load := p.Records.Unfinished
	if slices.Contains(groups, string(threads.GroupDone)) {
		load = p.Records.Current
	}
	ts, err := load(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.Records.Refresh(ctx); err != nil {
		return nil, err
	}
	if p.Record().Archived {
		return nil, nil
	}

	var notices []notice
	for _, t := range ts {
		if !t.CarriesOn() && !hasEarlierLoginNotice(t, ts) {
			notices = append(notices, noticeOf(t, p.Runner.Stranded(ctx, t)))
		}
	}
	if n, waits := leadsNotice(p); waits {
		notices = append(notices, n)
	}
	return slices.DeleteFunc(notices, func(n notice) bool {
		return !slices.Contains(groups, string(n.Group)) || n.givenIn(p.Record())
	}), nil
}

// hasEarlierLoginNotice reports whether the thread waits for a login that another thread has met first.
func hasEarlierLoginNotice(t *threads.Thread, ts []*threads.Thread) bool {
	trouble := t.Trouble()
	return trouble.Kind == threads.TroubleLogin && slices.ContainsFunc(ts, func(other *threads.Thread) bool {
		return t.SharesExpiredLogin(other) && other.Trouble().Since.Before(trouble.Since)
	})
}

// claimNotices records the notices as given before they are, and returns those that no other process has claimed.
func claimNotices(ctx context.Context, p *state.Handle, due []notice) ([]notice, error) {
	err := p.Records.UpdateProject(ctx, func(_ *state.Tx, record *records.ProjectRecord) error {
		if record.Wake.Notified == nil {
			record.Wake.Notified = map[threads.ID]string{}
		}
		due = slices.DeleteFunc(due, func(n notice) bool { return n.givenIn(record) })
		for _, n := range due {
			record.Wake.Notified[n.Thread] = n.occurrence
		}
		return nil
	})
	return due, err
}

func (n notice) givenIn(record *records.ProjectRecord) bool {
	return record.Wake.Notified[n.Thread] == n.occurrence
}

// send puts the notice in the environment and on standard input, and never on the command line.
func (n notice) send(ctx context.Context, argv, env []string) error {
	ctx, cancel := context.WithTimeout(ctx, notifyLimit.Duration())
	defer cancel()
	raw, err := json.Marshal(n)
	if err != nil {
		return err
	}

	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(sessions.ServiceEnv(env),
		"AGENTS_NOTIFY_PROJECT="+string(n.Project),
		"AGENTS_NOTIFY_THREAD="+string(n.Thread),
		"AGENTS_NOTIFY_GROUP="+string(n.Group),
		"AGENTS_NOTIFY_TITLE="+n.Title,
		"AGENTS_NOTIFY_TEXT="+n.Text,
		"AGENTS_NOTIFY_URL="+n.URL,
	)
	cmd.Dir = "/"
	cmd.Stdin = bytes.NewReader(append(raw, '\n'))
	proc.InOwnSession(cmd)
	cmd.WaitDelay = time.Second // for a child that it leaves in the background

	out, err := cmd.CombinedOutput()
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("it was ended after %s", notifyLimit.Duration())
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	}
	said := text.LastLines(redact.New(cmd.Env).Text(string(out)), 3)
	return fmt.Errorf("%w: %s", err, cmp.Or(text.Clip(text.OneLine(said), 300), "it printed nothing"))
}
