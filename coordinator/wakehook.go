package coordinator

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"agents/coordinator/internal/records"
	"agents/internal/atomicfile"
	"agents/internal/config"
	"agents/internal/lock"
	"agents/internal/proc"
	"agents/sessions/engines"
)

const (
	// waiterPoll bounds how late a waiter notices what leaves no trace in a mailbox, such as a killed pane.
	waiterPoll = 5 * time.Second
	// HeldPoll is how often a lead that is owed a nudge is looked at, until it is ready for it.
	HeldPoll = 250 * time.Millisecond
)

// hookedSession is a Claude Code session whose wake hook has run. It has a file for as long as it lives, so that
// a verb in its very first turn knows that it will be woken.
type hookedSession struct {
	records.Lead
	// Waiter is the one run of the hook that waits for it.
	Waiter proc.ID `json:"waiter,omitzero"`
}

func hookedDir(home config.Home) string { return filepath.Join(home.State, "hooked") }

func (s hookedSession) file(home config.Home) string {
	return filepath.Join(hookedDir(home), strconv.Itoa(s.Process.PID))
}

func readHooked(path string) (s hookedSession) {
	raw, _ := os.ReadFile(path)
	_ = json.Unmarshal(raw, &s)
	return s
}

// hookedSessions returns those that live, and forgets the rest if tidy is set.
func hookedSessions(home config.Home, tidy bool) (live []hookedSession) {
	entries, _ := os.ReadDir(hookedDir(home))
	for _, entry := range entries {
		path := filepath.Join(hookedDir(home), entry.Name())
		if s := readHooked(path); s.Process.Alive() {
			live = append(live, s)
		} else if tidy {
			_ = os.Remove(path)
		}
	}
	return live
}

// enrol records the session, and ends its last waiter, which may not know of a project made since.
func (s hookedSession) enrol(ctx context.Context, home config.Home) error {
	if err := os.MkdirAll(hookedDir(home), 0o700); err != nil {
		return err
	}
	release, err := lock.TakeFolder(ctx, hookedDir(home))
	if err != nil {
		return err
	}
	defer release()
	switch old := readHooked(s.file(home)); {
	case old == s:
		return nil
	case old.Process != s.Process:
		hookedSessions(home, true)
	case old.Waiter.Alive():
		_ = syscall.Kill(old.Waiter.PID, syscall.SIGTERM)
	}
	raw, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return atomicfile.WriteUnsynced(s.file(home), raw, 0o600)
}

// ledBy reports whether the session is the project's lead. A pane alone shows that only once a wake is armed:
// a person may well run `agents` in a pane, and later start an agent there for something else.
func (p *Project) ledBy(s hookedSession) bool {
	lead := p.record.Lead
	if lead.Process == s.Process || lead.Session != "" && lead.Session == s.Session {
		return true
	}
	return lead.Is(s.Lead) && (p.record.Wake.Mode != records.Unarmed || p.detachedLeadLives())
}

func (p *Project) hooked() bool { return slices.ContainsFunc(hookedSessions(p.home, false), p.ledBy) }

// AwaitNudge is Claude Code's wake hook. It waits until events need the calling session as a project's lead, and
// returns the line for it. It returns "" at once in a session that leads nothing, and later when the session ends,
// or ctx does, or a newer call takes over.
func AwaitNudge(ctx context.Context, home config.Home, call engines.WakeCall) (string, error) {
	session := hookedSession{Lead: identify()}
	session.Session, session.Codex = call.Session, engines.CodexSession{}
	if _, err := os.Stat(home.Database()); err != nil {
		return "", session.enrol(ctx, home)
	}
	c, err := Open(ctx, home)
	if err != nil {
		return "", err
	}
	defer c.Close()
	c.actor = "wake hook"
	projects, err := c.Projects(ctx)
	if err != nil {
		return "", err
	}
	// Also those that it is not to be woken for now: they may be armed while it is idle.
	projects = slices.DeleteFunc(projects, func(p *Project) bool { return !p.ledBy(session) && !p.record.Lead.Is(session.Lead) })
	if len(projects) > 0 {
		session.Waiter = proc.Self()
	}
	if err := session.enrol(ctx, home); err != nil || len(projects) == 0 {
		return "", err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for session.Process.Alive() {
			time.Sleep(time.Second)
		}
		stop()
	}()
	rest := call.Rest(session.Process.PID)
	lines := make(chan string)
	for _, p := range projects {
		go func() { lines <- p.awaitNudge(ctx, session, rest) }()
	}
	var all []string
	for range projects {
		if line := <-lines; line != "" {
			all = append(all, line)
			stop()
		}
	}
	return strings.Join(all, "\n"), nil
}

// awaitNudge outlasts errors, which may pass: nothing would start another waiter for an idle lead.
func (p *Project) awaitNudge(ctx context.Context, session hookedSession, rest func() engines.Rest) string {
	watch := p.Watch()
	defer watch.Close()
	for looked := false; ; {
		if !looked {
			_ = watch.TakeIn(ctx)
		}
		if p.refresh(ctx) == nil && (p.record.Archived || !p.ledBy(session) && !p.record.Lead.Is(session.Lead)) {
			return ""
		}
		poll, watched := waiterPoll, p.scheduled() && p.runnerAlive()
		if watched {
			poll = 6 * waiterPoll // then only the runner's own death could be missed
		}
		if p.ledBy(session) && p.door() == ByHook && ctx.Err() == nil && session.Process.Alive() {
			// Not to be cut short: a nudge that is claimed must be returned.
			line, held, _ := p.claimNudge(context.WithoutCancel(ctx), ByHook, rest)
			if line != "" {
				return line
			}
			if held {
				poll = HeldPoll
			} else if !watched {
				_ = p.Foresee(ctx)
			}
		}
		looked = poll == HeldPoll // no need to ask tmux so often
		if watch.Next(ctx, poll) != nil {
			return ""
		}
	}
}
