package guard

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"agents/guard/internal/ledger"
	"agents/guard/internal/rules"
	"agents/internal/fault"
	"agents/internal/store"
	"agents/internal/text"
)

// Review is this machine's record of a site, open for a person to go through.
type Review struct {
	*Site
	ledger *ledger.Ledger
	who    string
}

// Review opens the ledger. who is named in the receipts.
func (s *Site) Review(ctx context.Context, who string) (*Review, error) {
	l, err := s.files.Open(ctx)
	if err != nil {
		return nil, err
	}
	r := &Review{Site: s, ledger: l, who: who}
	if s.stage, err = r.storedStage(ctx, l); err != nil {
		_ = l.Close()
		return nil, l.Explain(err)
	}
	return r, nil
}

// Close closes the ledger.
func (r *Review) Close() error { return r.ledger.Close() }

func (r *Review) storedStage(ctx context.Context, q store.Querier) (rules.Stage, error) {
	stage, err := ledger.Stage(ctx, q, r.key())
	if stage == nil {
		stage = rules.DefaultStage(r.settings.DefaultStage)
	}
	return stage, err
}

// write commits a change together with its receipt. change may fill the receipt in.
func (r *Review) write(ctx context.Context, what, detail string, change func(store.Querier, *store.Receipt) error) (receipt *store.Receipt, err error) {
	err = r.ledger.Write(ctx, func(tx store.Querier) error {
		draft := store.Receipt{What: "guard " + what, Project: r.Project(), Who: r.who, Detail: detail}
		if err := change(tx, &draft); err != nil {
			return err
		}
		receipt, err = store.AddReceipt(ctx, tx, draft)
		return err
	})
	if err != nil {
		return nil, err
	}
	return receipt, nil
}

// nameOf names the project with that key, which may not be this site's.
func (r *Review) nameOf(key string) string {
	if key == r.key() {
		return r.Project()
	}
	return filepath.Base(key)
}

// Flags returns the project's newest flags, oldest first. rule picks some, unless it is empty.
func (r *Review) Flags(ctx context.Context, rule string, limit int) ([]Flag, error) {
	flags, err := r.ledger.Flags(ctx, r.key(), rule, limit)
	if err == nil && len(flags) == 0 && rule != "" {
		_, err = r.resolve(rule)
	}
	return flags, err
}

// Mark records whether a flag was correct or a false alarm.
func (r *Review) Mark(ctx context.Context, flag, mark string) (*store.Receipt, error) {
	if marks := []string{ledger.Correct, ledger.FalseAlarm}; !slices.Contains(marks, mark) {
		return nil, fault.New(fault.Usage, "%q is not a mark", mark).WithFix("%s", text.Suggest(mark, marks))
	}
	return r.write(ctx, "mark", flag+" "+mark, func(tx store.Querier, receipt *store.Receipt) error {
		project, err := ledger.Mark(ctx, tx, flag, mark)
		if receipt.Project = r.nameOf(project); err == nil && project == "" {
			return fault.New(fault.InvalidInput, "there is no flag %q", flag).WithFix("agents guard flags lists them")
		}
		return err
	})
}

// Rule is one rule, or an always-on family, as it stands in a project.
type Rule struct {
	ID    string `json:"id"`
	State string `json:"state"` // "observe", "enforce" or "always"
	ledger.Tally
	Ready bool `json:"ready"`
}

// Rules returns every rule of the project.
func (r *Review) Rules(ctx context.Context) ([]Rule, error) {
	if err := r.checkRules(); err != nil {
		return nil, err
	}
	tallies, err := r.ledger.Tallies(ctx, r.key())
	var all []Rule
	for _, id := range r.scene.Rules().IDs() {
		rule := Rule{ID: id, State: rules.Observe}
		if rules.AlwaysOn(id) {
			rule.State = "always"
		} else if r.stage.Refuses(id) {
			rule.State = rules.Enforce
		}
		for _, t := range tallies {
			if t.Rule == id || rules.FamilyOf(t.Rule) == id {
				rule.Flags, rule.Correct, rule.FalseAlarms = rule.Flags+t.Flags, rule.Correct+t.Correct, rule.FalseAlarms+t.FalseAlarms
			}
		}
		rule.Ready = rule.Tally.Ready()
		all = append(all, rule)
	}
	return all, err
}

// resolve turns what a person typed into a family or full ids.
func (r *Review) resolve(selector string) ([]string, error) {
	known := append([]string{rules.Architecture, rules.Loop, rules.Destructive}, r.scene.Rules().IDs()...)
	if slices.Contains(known, selector) {
		return []string{selector}, nil
	}
	if family := rules.FamilyOf(selector); rules.AlwaysOn(family) && slices.Contains(known, family) {
		return []string{family}, nil
	}
	if chosen := slices.DeleteFunc(slices.Clone(known), func(id string) bool { return !rules.Selects(selector, id) }); len(chosen) > 0 {
		return chosen, nil
	}
	if err := r.checkRules(); err != nil {
		return nil, err
	}
	for i, id := range known {
		if _, name, ok := strings.Cut(id, "/"); ok && !strings.Contains(selector, "/") {
			known[i] = name
		}
	}
	return nil, fault.New(fault.InvalidInput, "this project has no rule %q", selector).WithFix("%s", text.Suggest(selector, known))
}

// Ready returns the observed rules that read Ready.
func (r *Review) Ready(ctx context.Context) ([]string, error) {
	all, err := r.Rules(ctx)
	var ids []string
	for _, rule := range all {
		if rule.Ready && rule.State == rules.Observe {
			ids = append(ids, rule.ID)
		}
	}
	if err == nil && len(ids) == 0 {
		err = fault.New(fault.WrongState, "no observed rule reads Ready").WithFix("mark each of a rule's flags (agents guard flags), or name it with --rule")
	}
	return ids, err
}

// Promote makes rules refuse from the next call on.
func (r *Review) Promote(ctx context.Context, selectors []string) (*store.Receipt, error) {
	return r.choose(ctx, "promote", selectors, true)
}

// Demote makes rules observe. With none named, the project goes back to Observe.
func (r *Review) Demote(ctx context.Context, selectors []string) (*store.Receipt, error) {
	return r.choose(ctx, "demote", selectors, false)
}

func (r *Review) choose(ctx context.Context, what string, selectors []string, refuses bool) (*store.Receipt, error) {
	var chosen []string
	for _, selector := range selectors {
		ids, err := r.resolve(selector)
		if err != nil {
			return nil, err
		}
		if rules.AlwaysOn(ids[0]) {
			return nil, fault.New(fault.InvalidInput, "%s is always on", ids[0]).
				WithFix("choose among architecture, loop and destructive; an [[allow]] in %s exempts fixtures from credential", rules.FileName)
		}
		chosen = append(chosen, ids...)
	}
	return r.write(ctx, what, text.Join(chosen), func(tx store.Querier, _ *store.Receipt) (err error) {
		if r.stage, err = r.storedStage(ctx, tx); err != nil {
			return err
		}
		if len(chosen) == 0 {
			r.stage.Reset()
		}
		for _, id := range chosen {
			r.stage.Choose(id, refuses)
		}
		if err := ledger.SetStage(ctx, tx, r.key(), r.stage); err != nil {
			return err
		}
		return r.files.CopyStages(ctx, tx)
	})
}

// Release lets a session that the loop rule halted go on.
func (r *Review) Release(ctx context.Context, session string) (*store.Receipt, error) {
	return r.write(ctx, "release", session, func(tx store.Querier, receipt *store.Receipt) error {
		project, err := ledger.Release(ctx, tx, session)
		if err != nil {
			return err
		}
		// The history is what halts, and may be there without its record.
		halted, err := r.files.Forget(session)
		if project != "" {
			receipt.Project = r.nameOf(project)
		} else if err == nil && !halted {
			return fault.New(fault.WrongState, "session %q is not halted", session).WithFix("agents guard status lists those that are")
		}
		return err
	})
}
