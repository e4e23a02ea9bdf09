package guard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"agents/guard/internal/call"
	"agents/guard/internal/formats"
	"agents/guard/internal/ledger"
	"agents/guard/internal/rules"
	"agents/guard/internal/shell"
	"agents/inbox"
	"agents/internal/config"
	"agents/internal/store"
	"agents/internal/text"
)

// MaxCall is the size of the largest call that the hook reads. A larger one is refused.
const MaxCall = 32 << 20

// Hook reads one call of an agent from in, and writes a refusal to out or nothing at all. It never panics.
func Hook(ctx context.Context, agentName string, in io.Reader, out io.Writer) {
	agent, known := formats.Find(agentName)
	h := hook{call: call.Call{Agent: agentName}}
	defer func() {
		if cause := recover(); cause != nil {
			h.fail(fmt.Errorf("a fault in the guard: %v", cause))
		}
		// The answer comes first: nothing that goes wrong in the books may change it.
		defer func() { _ = recover() }()
		if h.site == nil {
			dir, _ := os.Getwd()
			h.site = At(ctx, dir)
		}
		h.answer(ctx, func(f Finding) { _, _ = io.WriteString(out, agent.Refusal(f.Reason())) })
	}()
	if !known {
		h.fail(fmt.Errorf("the hook was registered with --agent %q, which is none of %s", agentName, text.Join(formats.Names())))
	}
	payload, err := readCall(in)
	if h.fail(err); len(payload) > MaxCall {
		h.verdict = Verdict{{Refused: true, Finding: Finding{Rule: "guard/too-large",
			Summary: fmt.Sprintf("The call is over the limit of %d MiB, so it cannot be checked.", MaxCall>>20),
			Fix:     Fix{Summary: "Write it in smaller parts, or have a program generate it."}}}}
		briefly(func() { _, _ = io.Copy(io.Discard, in) }) // a broken pipe can make the agent discard the refusal
		return
	}
	h.judge(ctx, payload)
}

// hook is one call on its way through.
type hook struct {
	site     *Site
	call     call.Call
	verdict  Verdict
	told     *Finding // the team service's refusal
	ignored  bool     // the tool neither writes nor runs anything
	again    bool     // it has been recorded already
	heldBack bool     // it is neither sent to the team service nor recorded
	halts    bool
	faults   error // why it was not judged in full
}

func (h *hook) fail(err error) { h.faults = join(h.faults, err) }

func readCall(in io.Reader) (string, error) {
	var payload strings.Builder
	const small = 32 << 10
	_, err := io.CopyN(&payload, in, small)
	if errors.Is(err, io.EOF) {
		return payload.String(), nil
	} else if err == nil {
		payload.Grow(MaxCall) // pages that are never touched cost nothing, and growing by steps would
		_, err = io.Copy(&payload, io.LimitReader(in, MaxCall+1-small))
	}
	return payload.String(), err
}

// briefly gives work a second, and then goes on without it.
func briefly(work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
	case <-time.After(time.Second):
	}
}

func (h *hook) judge(ctx context.Context, payload string) {
	dir, _ := os.Getwd()
	home, _ := config.UserHome()
	c, err := formats.Read(payload, dir, home)
	c.Agent = h.call.Agent
	h.call = c
	if h.fail(err); err != nil {
		return
	}
	if h.ignored = c.Script == "" && len(c.Changes) == 0; h.ignored {
		return
	}
	h.site = At(ctx, c.Workspace)
	h.fail(h.site.faults)
	h.fail(h.site.expand(&h.call))
	scene := &h.site.scene
	if h.site.Endpoint() != "" {
		scene.Rules = nil // the team's are at the service
		h.verdict = h.site.verdict(rules.Judge(h.call, scene)...)
		h.askTeam(ctx)
		return
	}
	h.verdict = h.site.verdict(rules.Judge(h.call, scene)...)
	if len(h.call.Changes) > 0 {
		_, err := h.site.rules()
		h.fail(err)
	}
	if c.Session != "" {
		fingerprint := rules.Fingerprint(h.call)
		h.fail(h.site.files.Session(rules.Safe(c.Session), func(history *rules.History) { h.watchForLoop(history, fingerprint) }))
	}
}

// expand fills in what a call's command line would do.
func (s *Site) expand(c *call.Call) error {
	if c.Script == "" {
		return nil
	}
	return shell.Read(c, shell.Setting{Disk: s.scene.Disk, Home: s.scene.Home, Temp: s.scene.Temp[0], Location: s.scene.Here, Getenv: os.Getenv})
}

func (h *hook) watchForLoop(history *rules.History, fingerprint string) {
	h.again = history.Arrive(h.call, fingerprint)
	_, refused := h.verdict.Refusal()
	switch refuses := h.site.refuses(rules.LoopRule); {
	case history.Halted && refuses:
		h.verdict, h.again = append(h.verdict, h.site.verdict(rules.LoopFinding(h.call))...), h.again || !refused
	case refused || h.again:
	case history.Count(h.call, fingerprint, refuses):
		h.verdict, h.halts = append(h.verdict, h.site.verdict(rules.LoopFinding(h.call))...), refuses
	}
}

// answer refuses if it must, and records the call.
func (h *hook) answer(ctx context.Context, refuse func(Finding)) {
	if h.ignored && h.faults == nil {
		return
	}
	refusal, refused := h.verdict.Refusal()
	if !refused && h.told != nil {
		refusal, refused = *h.told, true
	}
	failClosed := func() {
		if h.faults != nil && !refused && h.site.settings.FailClosed {
			refusal, refused = uncheckedFinding(h.faults), true
			refuse(refusal)
		}
	}
	if refused {
		refuse(refusal)
	}
	if failClosed(); h.again {
		return
	}
	r := ledger.Record{Agent: rules.Safe(h.call.Agent), Session: rules.Safe(h.call.Session), Fired: h.verdict, Refused: refused, Halts: h.halts}
	if !h.heldBack {
		h.fail(h.site.record(ctx, r, h.faults))
	}
	if failClosed(); refused {
		h.site.tellLead(refusal)
	}
}

func uncheckedFinding(why error) Finding {
	return Finding{Rule: "guard/unchecked", Summary: "The call could not be checked, and the guard is set to fail closed: " + rules.Safe(why.Error()) + ".",
		Fix: Fix{Summary: "Mend that, or ask the user to run agents guard status."}}
}

func (s *Site) record(ctx context.Context, r ledger.Record, unchecked error) error {
	r.When, r.Project = store.Now(), s.key()
	if unchecked != nil {
		r.Unchecked = rules.Safe(unchecked.Error())
	}
	full, err := s.files.Append(r)
	if full {
		// Once in some ten thousand calls. A locked store must not hold the agent up, and nothing is lost by leaving it.
		briefly(func() {
			if l, err := s.files.Open(ctx); err == nil {
				_ = l.Close()
			}
		})
	}
	return err
}

// tellLead files a guard event for a worker's refusal.
func (s *Site) tellLead(f Finding) {
	if w := s.scene.Worker; s.files.Mailbox != "" {
		// The refusal stands even if the lead cannot be told.
		_ = inbox.PostEvent(s.files.Mailbox, inbox.Event{Kind: inbox.KindGuard, Thread: string(w.Thread), From: w.String(),
			Text: fmt.Sprintf("refused [%s] %s", f.Rule, f.Summary)})
	}
}
