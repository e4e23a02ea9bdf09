package coordinator

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"agents/allowlist"
	"agents/coordinator/internal/records"
	"agents/internal/git"
	"agents/internal/store"
	"agents/internal/text"
	"agents/threads"
	"agents/threads/worktree"
)

// ArchiveOptions are the flags of `archive`.
type ArchiveOptions struct {
	Confirm      string
	SkipTeardown bool
}

// Archival is what became of the threads that were retired.
type Archival struct {
	Result
	Remains
}

// Remains is where their work is now.
type Remains struct {
	Saved    []Saved    `json:"saved,omitempty"`
	Kept     []Kept     `json:"kept,omitempty"`
	Ignored  []Ignored  `json:"ignored,omitempty"`
	Unlanded []Unlanded `json:"unlanded,omitempty"`
}

// Saved is uncommitted work that is now under a ref.
type Saved struct {
	Thread threads.ID `json:"thread"`
	Ref    string     `json:"ref"`
}

// Kept is a worktree that stays.
type Kept struct {
	Thread threads.ID `json:"thread"`
	Path   string     `json:"path"`
	Why    string     `json:"why"`
}

// Ignored are the files that went with a worktree because git ignores them.
type Ignored struct {
	Thread threads.ID `json:"thread"`
	Files  []string   `json:"files"`
}

// Unlanded is a branch that stays because the base lacks its commits.
type Unlanded struct {
	Thread threads.ID `json:"thread"`
	Branch string     `json:"branch"`
}

// Archive ends the whole project. Its record stays readable. Called again, it retries the worktrees that were kept.
func (p *Project) Archive(ctx context.Context, options ArchiveOptions) (all Archival, err error) {
	if err := p.checkNotDeposed(); err != nil {
		return all, err
	}
	board, err := p.board(ctx, true)
	if err != nil {
		return all, err
	}
	board = slices.DeleteFunc(board, func(s sighted) bool { return retired(s.Thread) })
	why := liveThreads(board)
	if !p.record.Archived {
		why = p.live(board)
	} else if len(board) == 0 {
		all.Notes = []string{"it was archived already"}
		return all, p.endRunner(ctx)
	}
	if why != "" {
		if err := needConfirm(options.Confirm, why); err != nil {
			return all, err
		}
	}
	// From here on no verb opens anything, so the threads that are read next are all there will be.
	var ts []*threads.Thread
	if err := p.updateProject(ctx, func(tx store.Querier, record *records.Project) (err error) {
		record.Archived = true
		if ts, err = records.Threads(ctx, tx, p.Slug); err != nil {
			return err
		}
		for _, t := range ts { // so that no worker runs on in an archived project, should we be killed
			if t.Intent == nil && (t.Status == threads.Running || t.Status == threads.Queued) {
				t.Intent = &threads.Intent{To: threads.Stopped}
				if err := records.SaveThread(ctx, tx, t); err != nil {
					return err
				}
			}
		}
		all.Receipt, err = p.receipt(ctx, tx, store.Receipt{What: "archive", Confirm: strings.TrimSpace(options.Confirm)})
		return err
	}); err != nil {
		return all, err
	}
	if err := p.endLanding(ctx, ts); err != nil {
		all.Notes = append(all.Notes, fmt.Sprintf("the runner could not be ended: %v", err))
	}
	all.Notes = append(all.Notes, p.endDetachedLead(ctx)...)
	var mu sync.Mutex
	each(slices.DeleteFunc(ts, retired), func(t *threads.Thread) {
		one, err := p.retire(ctx, t.ID, options, false)
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			all.Err = fmt.Errorf("%s could not be ended, and keeps its record: %w", t.ID, err)
			one.Kept = []Kept{{Thread: t.ID, Path: view(sighted{Thread: t}).Worktree, Why: err.Error()}}
		}
		all.add(t.ID, one)
	})
	all.sort()
	return all, nil
}

func retired(t *threads.Thread) bool {
	return t.Archived && (t.Checkout == nil || t.Checkout.Start == "" || t.Checkout.Removed)
}

func (a *Archival) add(id threads.ID, one Archival) {
	for _, note := range one.Notes {
		a.Notes = append(a.Notes, fmt.Sprintf("%s: %s", id, note))
	}
	a.Saved, a.Kept = append(a.Saved, one.Saved...), append(a.Kept, one.Kept...)
	a.Ignored, a.Unlanded = append(a.Ignored, one.Ignored...), append(a.Unlanded, one.Unlanded...)
}

func (a *Archival) sort() {
	by := func(a, b threads.ID) int { return strings.Compare(string(a), string(b)) }
	slices.SortStableFunc(a.Saved, func(a, b Saved) int { return by(a.Thread, b.Thread) })
	slices.SortFunc(a.Kept, func(a, b Kept) int { return by(a.Thread, b.Thread) })
	slices.SortFunc(a.Ignored, func(a, b Ignored) int { return by(a.Thread, b.Thread) })
	slices.SortFunc(a.Unlanded, func(a, b Unlanded) int { return by(a.Thread, b.Thread) })
}

// ArchiveThreads retires only the threads named.
func (p *Project) ArchiveThreads(ctx context.Context, ids []threads.ID, options ArchiveOptions, emit func(Archival)) error {
	if err := p.checkNotDeposed(); err != nil {
		return err
	}
	var board, named []sighted
	var err error
	// Other machines are asked first only where their answer could spare a refusal.
	for _, look := range []func(context.Context, []threads.ID) ([]sighted, error){p.reconcileHere, p.reconcileFor} {
		if board, err = look(ctx, ids); err != nil {
			return err
		}
		named = slices.DeleteFunc(slices.Clone(board), func(s sighted) bool { return !slices.Contains(ids, s.ID) })
		if why := liveThreads(named); why != "" {
			err = needConfirm(options.Confirm, why)
		}
		if err == nil {
			break
		}
	}
	if err != nil {
		return err
	}
	// Neither the named nor those that wait for their work may be opened by the slots and the way that this clears.
	notes := map[threads.ID][]string{}
	for _, t := range queued(board) {
		i := slices.IndexFunc(named, func(s sighted) bool {
			return s.ID == t.ID || s.Status != threads.Done && slices.Contains(t.After, s.ID)
		})
		if i < 0 {
			continue
		}
		if _, err := p.stop(ctx, t.ID); err != nil {
			return err
		}
		if id := named[i].ID; !slices.Contains(ids, t.ID) {
			notes[id] = append(notes[id], fmt.Sprintf("%s was queued after it, and is now stopped; agents go %s %[1]s opens it all the same", t.ID, p.Slug))
		}
	}
	pause := p.sharedPause()
	return p.byMachine(ctx, ids, func(ctx context.Context, there part) error {
		if err := there.catchUp(ctx); err != nil {
			return err
		}
		resume, err := pause(ctx)
		if err != nil {
			return err
		}
		defer resume()
		each(there.ids, func(id threads.ID) {
			one, err := p.retire(ctx, id, options, true)
			if one.Notes = append(one.Notes, notes[id]...); err != nil {
				one.Result = failed(id, err)
			}
			emit(one)
		})
		return nil
	})
}

// retire ends a thread, and removes its worktree and branch where that loses nothing.
func (p *Project) retire(ctx context.Context, id threads.ID, options ArchiveOptions, ownReceipt bool) (a Archival, err error) {
	t, release, err := p.hold(ctx, id)
	if err != nil {
		return a, err
	}
	defer release()
	if retired(t) {
		a.Thread, a.Notes = view(sighted{Thread: t}), []string{"it was archived already"}
		return a, nil
	}
	status := t.Status
	if status == threads.Running || status == threads.Queued {
		status = threads.Stopped
	}
	t, ended, err := p.end(ctx, id, threads.Intent{To: status})
	if a.Notes = ended.Notes; err != nil {
		return a, err
	}
	var removal worktree.Removal
	if t.Checkout != nil && t.Checkout.Start != "" {
		if removal, err = p.host(t).Retire(ctx, t, options.SkipTeardown); err != nil {
			return a, err
		}
		a.note(ctx, t, removal)
		if removal.Kept == "" {
			a.dropBranch(ctx, t)
		}
	}
	t, err = p.update(ctx, id, func(tx store.Querier, t *threads.Thread) (err error) {
		if t.Archived = true; t.Checkout != nil {
			t.Checkout.Removed = removal.Kept == ""
		}
		for _, saved := range a.Saved { // so that the record names the ref, whoever reads this call's output
			if !slices.Contains(t.Checkout.Saved, saved.Ref) && err == nil {
				t.Checkout.Saved = append(t.Checkout.Saved, saved.Ref)
				_, err = p.receipt(ctx, tx, store.Receipt{What: "save", Thread: string(id), Detail: saved.Ref})
			}
		}
		if ownReceipt && err == nil {
			a.Receipt, err = p.receipt(ctx, tx, store.Receipt{What: "archive", Thread: string(id), Confirm: strings.TrimSpace(options.Confirm)})
		}
		return err
	})
	if err != nil {
		return a, err
	}
	a.Thread = view(sighted{Thread: t})
	_ = os.Remove(p.folder(id).LastReport())
	_ = os.Remove(p.folder(id).Mailbox()) // if empty, so that a late report is refused and not left unread
	return a, nil
}

func (a *Archival) note(ctx context.Context, t *threads.Thread, removal worktree.Removal) {
	for _, ref := range worktree.Of(t).SavedRefs(ctx) { // among them any from a call that was killed
		a.Saved = append(a.Saved, Saved{Thread: t.ID, Ref: ref})
	}
	if removal.OtherBranch != "" {
		a.Notes = append(a.Notes, fmt.Sprintf("its worktree was on branch %s, which stays", removal.OtherBranch))
	}
	if removal.Kept != "" {
		a.Kept = []Kept{{Thread: t.ID, Path: t.Checkout.Path, Why: removal.Kept}}
	}
	ours := []string{".claude/", allowlist.ClaudeFile, ".gemini/", ".gemini/settings.json"}
	if files := slices.DeleteFunc(removal.Ignored, func(name string) bool { return slices.Contains(ours, name) }); len(files) > 0 {
		const most = 200
		if len(files) > most {
			files = append(files[:most], "… and "+text.Count(len(files)-most, "more file"))
		}
		a.Ignored = []Ignored{{Thread: t.ID, Files: files}}
	}
}

// dropBranch deletes a branch that we made, if the base holds all of it.
func (a *Archival) dropBranch(ctx context.Context, t *threads.Thread) {
	c := t.Checkout
	repo, ref := git.At(c.Clone), git.BranchRef(c.Branch)
	tip, err := repo.Resolve(ctx, ref)
	if err != nil || tip == "" {
		return
	}
	if !baseHolds(ctx, t, tip) {
		a.Unlanded = []Unlanded{{Thread: t.ID, Branch: c.Branch}}
		return
	}
	if at, err := repo.CheckedOutAt(ctx, ref); c.Adopted || at != "" || err != nil {
		return
	}
	if err := repo.DeleteRef(ctx, ref, tip); err != nil {
		a.Notes = append(a.Notes, fmt.Sprintf("branch %s stays: %v", c.Branch, err))
	}
}
