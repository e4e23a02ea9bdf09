package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"agents/coordinator"
	"agents/internal/config"
	"agents/internal/fault"
	"agents/threads"
)

// open opens the store, for the rest of the call.
func (a *app) open(ctx context.Context) (*coordinator.Coordinator, error) {
	if a.opened != nil {
		return a.opened, nil
	}
	home, err := config.FindHome()
	if err != nil {
		return nil, err
	}
	c, err := coordinator.Open(ctx, home)
	if err == nil {
		a.opened, a.closers, a.explain = c, append(a.closers, c), c.Explain
	}
	return c, err
}

func (a *app) parseSlug(arg string) (threads.Slug, error) {
	slug, err := threads.ParseSlug(arg)
	if err == nil {
		a.project = slug
	}
	return slug, err
}

// openProject opens the project that an argument names.
func (a *app) openProject(ctx context.Context, arg string) (*coordinator.Project, error) {
	slug, err := a.parseSlug(arg)
	if err != nil {
		return nil, err
	}
	c, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	return c.Project(ctx, slug)
}

// projectRun is the body of a verb whose arguments are a slug and then thread ids.
type projectRun func(ctx context.Context, p *coordinator.Project, ids []threads.ID) error

// many is for onProject: as many ids as are given.
const many = -1

// onProject makes cmd take a slug, which may be left out, and from least to most thread ids, and run on them.
func (a *app) onProject(cmd *cobra.Command, least, most int, run projectRun) *cobra.Command {
	cmd.Use = strings.Replace(cmd.Use, " <slug>", " [<slug>]", 1)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) < least {
			return usage(cmd, "name the thread")
		} else if most != many && len(args) > 1+most {
			return oneTooMany(cmd, args[1+most])
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, ids, err := a.locate(cmd, args, least, most)
		if err != nil {
			return err
		}
		return run(cmd.Context(), p, ids)
	}
	return cmd
}

func parseIDs(args []string) (ids []threads.ID, err error) {
	for _, arg := range args {
		id, err := threads.ParseID(arg)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// threadLine is the line of a verb that acted on one thread, or on none.
type threadLine struct {
	line
	Thread *coordinator.View `json:"thread,omitempty"`
}

func (a *app) lineOf(r coordinator.Result) threadLine {
	l := threadLine{line: line{Progress: r.Notes, Receipt: r.Receipt, Next: r.Next}, Thread: r.Thread}
	if r.Err != nil {
		l.Error = a.cause(r.Err)
	}
	return l
}

func (l *threadLine) text(p *page) {
	var did string
	if l.Receipt != nil {
		did = map[string]string{"ack": "marked read", "report": "report filed", "answer": "answered", "remember": "remembered", "inbox put": "event filed"}[l.Verb]
	}
	switch t := l.Thread; {
	case t != nil && t.Status != "":
		p.thread(t, did)
	case t != nil && l.Error != nil && l.Error.Code == fault.HostUnreachable: // whose message names only the machine
		p.linef("%s: out of reach", t.ID)
	case t == nil && l.Receipt != nil:
		p.linef("%s (receipt %s)", cmp.Or(did, l.Verb+": done"), l.Receipt.ID)
	}
}

// printResult prints what a verb returned.
func (a *app) printResult(r coordinator.Result, err error) error {
	if err != nil {
		return err
	}
	l := a.lineOf(r)
	return a.print(&l)
}

// tally prints a line for each thread as it finishes, and works out the exit status of them all.
type tally struct {
	*app
	mu    sync.Mutex
	exits []int
	next  []string // as text, each is said once, after the last thread
	err   error
}

func (t *tally) result(r coordinator.Result) {
	l := t.lineOf(r)
	t.add(&l)
}

func (t *tally) add(l printable) {
	t.mu.Lock()
	defer t.mu.Unlock()
	exit := 0
	if failure := l.common().Error; failure != nil {
		exit = failure.Code.Exit()
	}
	if !slices.Contains(t.exits, exit) {
		t.exits = append(t.exits, exit)
	}
	if common := l.common(); !t.wantsJSON() {
		t.next = append(t.next, slices.DeleteFunc(slices.Clone(common.Next), func(next string) bool { return slices.Contains(t.next, next) })...)
		common.Next = nil
	}
	if err := t.print(l); err != nil {
		t.err = err
	}
	t.progress.resume(1)
}

// done takes the error of the call as a whole. Threads that all fared alike exit as one would.
func (t *tally) done(err error) error {
	if len(t.next) > 0 {
		var p page
		p.next(t.next)
		t.progress.stop()
		_, unwritten := t.stdout.Write(p.bytes())
		t.err = cmp.Or(t.err, unwritten)
	}
	switch {
	case err != nil:
		return err
	case len(t.exits) > 1:
		return exitStatus(fault.ExitPartial)
	case len(t.exits) == 1 && t.exits[0] != 0:
		return exitStatus(t.exits[0])
	}
	return t.err
}

// printAlone prints a line that may carry an error, and exits accordingly.
func (a *app) printAlone(l printable) error {
	lines := tally{app: a}
	lines.add(l)
	return lines.done(nil)
}
