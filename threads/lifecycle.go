package threads

import "strconv"

// Started reports whether it has ever been opened, and so has a branch.
func (t *Thread) Started() bool { return t.Checkout != nil && t.Checkout.Start != "" }

// NeedsRunner reports whether only the runner can take it further.
func (t *Thread) NeedsRunner() bool {
	watched := (t.IsReviewer() || t.Pod.Exists()) && !t.Archived
	return t.Status == Queued || t.Following() || watched || t.AwaitsRetiring()
}

// Finished reports whether nothing is left to do for it: it is archived, or it is done, its work has landed or
// there was none, and no forecast counts on it.
func (t *Thread) Finished() bool {
	settled := t.LandedCommit() != "" || t.Started() && t.Accepted != nil && t.Accepted.Head == t.Checkout.Start
	idle := t.Intent == nil && t.Landing == nil && t.OutdoneBy == "" && !t.Pod.Exists()
	return t.Archived || t.Status == Done && settled && idle && t.Forecast.For == Position{}
}

// ExitCode is that of its last run, if that has exited.
func (t *Thread) ExitCode() *int {
	if t.Run == nil {
		return nil
	}
	return t.Run.ExitCode
}

// HasOpenRun reports whether it may still have a pane or processes.
func (t *Thread) HasOpenRun() bool { return t.Run != nil && !t.Run.Closed }

// CloseRun records that its pane and processes are gone.
func (t *Thread) CloseRun() {
	if t.Run != nil {
		t.Run.Closed = true
	}
	t.Activity = Activity{Since: t.Activity.Since, Unguarded: t.Activity.Unguarded}
}

// LandedCommit is the commit of the base that holds its work. It is empty again once the thread has committed more.
func (t *Thread) LandedCommit() string {
	head := t.Position.Head
	if t.Accepted != nil {
		head = t.Accepted.Head
	}
	if t.Landed == nil || t.Landed.Head != head {
		return ""
	}
	return t.Landed.Commit
}

// Origins are the commits of the user's base that the thread's branch was made from.
func (t *Thread) Origins() []string {
	if c := t.Checkout; len(c.Origins) == 0 && len(t.After) == 0 { // format 1 has only the start
		return []string{c.Start}
	}
	return t.Checkout.Origins
}

// InTurn reports whether a coding agent is at a turn, and not held by a prompt or by trouble.
func (t *Thread) InTurn() bool {
	activity := t.Activity
	held := activity.Prompt != nil || activity.Trouble.Kind != ""
	return t.Status == Running && activity.Turn == TurnWorking && !held && t.Command == ""
}

// AtWork reports whether it runs, and is not known to be between turns.
func (t *Thread) AtWork() bool { return t.Status == Running && t.Activity.Turn != TurnIdle }

// Variables tell the commands in its worktree whose they are.
func (t *Thread) Variables() []string {
	return []string{
		"AGENTS_PROJECT=" + string(t.Project),
		"AGENTS_THREAD=" + string(t.ID),
		"AGENTS_PORT=" + strconv.Itoa(t.Checkout.Port),
		"PWD=" + t.Checkout.Path,
	}
}
