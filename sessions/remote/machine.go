package remote

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"agents/internal/atomicfile"
	"agents/internal/fault"
	"agents/sessions"
	"agents/sessions/command"
	"agents/threads"
	"agents/threads/worktree"
)

func (m *Machine) local(t *threads.Thread) threads.Folder {
	return threads.FolderOf(m.fleet.home, t.Project, t.ID)
}

// Open sends the commits and files that the thread starts from, and opens it there.
func (m *Machine) Open(ctx context.Context, o sessions.Opening) (sessions.Opened, error) {
	files, err := m.filesFor(o.Thread)
	if err != nil {
		return sessions.Opened{}, err
	}

	t := o.Thread
	args := opening{Brief: o.Brief, Files: files, Settings: o.Settings}
	if !t.Pod.Unused() {
		if err := m.supply(ctx, t, true); err != nil {
			return sessions.Opened{}, err
		}
		return m.askToOpen(ctx, o, args, nil)
	}

	// Each call to a pod costs a run of kubectl, so the commits go with the opening.
	var opened sessions.Opened
	err = firstOffer(ctx, t).withObjects(ctx, t, nil, func(first offer, objects io.Reader) (err error) {
		args.Offer = &first
		opened, err = m.askToOpen(ctx, o, args, objects)
		return err
	})
	return opened, err
}

func (m *Machine) askToOpen(
	ctx context.Context, o sessions.Opening, args opening, objects io.Reader,
) (sessions.Opened, error) {
	opened, err := ask[sessions.Opened](ctx, m, call{
		method: "open", threads: one(o.Thread), args: args, upload: objects, env: o.Env, fetch: fetchAll, outlines: true,
	})
	opened.Made = opened.Made || Lost(err) // it may be, and then its record must not forget it
	return opened, unlessUnfetched(err)
}

// AwaitOpening returns once no earlier call, whose caller was cut off, is still at work on the thread.
func (m *Machine) AwaitOpening(ctx context.Context, t *threads.Thread) error {
	_, err := ask[none](ctx, m, call{method: "await-opening", threads: one(t)})
	return err
}

// End is sessions.Host's, there.
func (m *Machine) End(ctx context.Context, t *threads.Thread) ([]string, error) {
	if !t.HasOpenRun() {
		return nil, nil
	}
	return askOrInstall[[]string](ctx, m, call{method: "end", threads: one(t)})
}

// Read is sessions.Host's, there.
func (m *Machine) Read(ctx context.Context, t *threads.Thread, lines int) (string, error) {
	return ask[string](ctx, m, call{method: "read", threads: one(t), args: lines})
}

// Screen is sessions.Host's, there.
func (m *Machine) Screen(ctx context.Context, t *threads.Thread) (string, error) {
	return ask[string](ctx, m, call{method: "screen", threads: one(t)})
}

// Autosave saves there and fetches the ref, so that the work outlasts that machine.
func (m *Machine) Autosave(ctx context.Context, t *threads.Thread) (string, error) {
	return ask[string](ctx, m, call{method: "autosave", threads: one(t), fetch: fetchAll})
}

// Send first brings over the base and any commit that the message names, since it may be to merge one.
func (m *Machine) Send(ctx context.Context, t *threads.Thread, message sessions.Message) (sessions.Sent, error) {
	if err := m.supply(ctx, t, false, namedIn(ctx, t, message.Text)...); err != nil {
		return sessions.Sent{}, err
	}
	return ask[sessions.Sent](ctx, m, call{method: "send", threads: one(t), args: message})
}

// Answer is sessions.Host's, there.
func (m *Machine) Answer(ctx context.Context, t *threads.Thread, a sessions.Answer) error {
	_, err := ask[none](ctx, m, call{method: "answer", threads: one(t), args: a})
	return err
}

// Resources is sessions.Host's, there.
func (m *Machine) Resources(ctx context.Context, ts []*threads.Thread) (sessions.Resources, error) {
	r, err := ask[sessions.Resources](ctx, m, call{method: "resources", threads: ts})
	if err == nil && len(r.Threads) != len(ts) {
		err = m.garbled("it measured other threads")
	}
	return r, err
}

// change keeps the patch as bytes, since JSON would mend what is not UTF-8.
type change struct {
	Files  []worktree.FileChange `json:"files"`
	Patch  []byte                `json:"patch"`
	Parsed *worktree.Parsed      `json:"parsed,omitempty"`
}

// Diff asks the machine for as long as the worktree is there. After that the lead's clone has it all.
func (m *Machine) Diff(ctx context.Context, t *threads.Thread, options worktree.DiffOptions) (worktree.Change, error) {
	if t.Checkout.Removed {
		return sessions.Host{Home: m.fleet.home}.Diff(ctx, t, options)
	}
	c, err := ask[change](ctx, m, call{method: "compare", threads: one(t), args: options})
	return worktree.Change{Files: c.Files, Patch: string(c.Patch), Parsed: c.Parsed}, err
}

// Work succeeds only once the lead's clone has the commits that it names.
func (m *Machine) Work(ctx context.Context, t *threads.Thread) (sessions.Work, error) {
	return ask[sessions.Work](ctx, m, call{method: "work", threads: one(t), fetch: fetchAll})
}

// testResult is how a test command ended, with the end of its log.
type testResult struct {
	Failed   bool   `json:"failed"`
	ExitCode int    `json:"exit_code"`
	TimedOut bool   `json:"timed_out"`
	Log      []byte `json:"log"`
}

// Verify runs the test command there, and keeps its log here.
func (m *Machine) Verify(ctx context.Context, t *threads.Thread, limit time.Duration) (log string, err error) {
	v, err := ask[testResult](ctx, m, call{method: "verify", threads: one(t), args: limit, env: os.Environ()})
	if err != nil {
		return "", err
	}
	log = m.local(t).VerifyLog()
	if err := atomicfile.WriteUnsynced(log, v.Log, 0o600); err != nil {
		return log, err
	}

	if v.Failed {
		script := command.Script{Text: t.Plan.TestCommand, Log: log, Limit: limit}
		return log, &command.Failure{Script: script, ExitCode: v.ExitCode, TimedOut: v.TimedOut}
	}
	return log, nil
}

// Retire asks until the far side, which removes nothing that the lead's clone lacks, has no more to hand over.
func (m *Machine) Retire(ctx context.Context, t *threads.Thread, skipTeardown bool) (worktree.Removal, error) {
	if t.Checkout.GivenUp {
		return worktree.Removal{}, keepWhatCameBack(ctx, t)
	}

	remove := call{method: "remove", threads: one(t), args: skipTeardown, env: os.Environ(), fetch: fetchAll}
	for range 5 {
		progress, err := askOrInstall[removalProgress](ctx, m, remove)
		if err != nil {
			return worktree.Removal{}, err
		}
		if !progress.Settled {
			continue
		}

		if progress.HasFiles {
			if err := m.fetchFiles(ctx, t); err != nil {
				return worktree.Removal{}, err
			}
		}
		if progress.Kept != "" {
			return progress.Removal, nil
		}
		return progress.Removal, dropTracking(ctx, t)
	}

	return worktree.Removal{}, fault.New(fault.WrongState,
		"something on machine %s keeps changing %s", m.Name, t.Checkout.Path).
		WithFix("end that, then archive it again")
}

// fetchFiles moves the files that the far side has kept of a thread to its folder here. They go there only once they
// are on disk here.
func (m *Machine) fetchFiles(ctx context.Context, t *threads.Thread) error {
	here := worktree.Files(m.local(t).Files())
	if _, err := ask[none](ctx, m, call{method: "files", threads: one(t), download: here.Unpack}); err != nil {
		return fmt.Errorf("the files that were kept of %s are still on machine %s: %w", t.ID, m.Name, err)
	}
	_, err := ask[none](ctx, m, call{method: "drop-files", threads: one(t)})
	return err
}

// Attach returns the argument list that runs the far machine's own on a terminal here.
func (m *Machine) Attach(ctx context.Context, t *threads.Thread) ([]string, error) {
	words, err := ask[[]string](ctx, m, call{method: "attach", threads: one(t), args: os.Getenv("TMUX") != ""})
	if err != nil {
		return nil, err
	}
	for i, word := range words {
		words[i] = escape(word)
	}
	// A container's exec may set no TERM, and a far machine may not know this terminal's.
	const unescape = widenPath + `for a; do shift; a=$(printf %bx "$a"); set -- "$@" "${a%x}"; done; ` +
		`case ${TERM:-dumb} in dumb) false;; *) infocmp >/dev/null 2>&1;; esac || export TERM=xterm-256color; exec "$@"`
	return m.argv(unescape, true, words...), nil
}
