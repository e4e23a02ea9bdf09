package threads

// Forecast is what merging a thread's branch would run into.
type Forecast struct {
	// For is where the branch and its base stood when this was worked out.
	For Standing `json:"for"`
	// With are the open threads that it conflicts with, and WithBase is set if it does so with its base.
	With     []ID `json:"with,omitempty"`
	WithBase bool `json:"with_base,omitempty"`
}

// Unmerged reports whether it is open and has commits that its base lacks.
func (t *Thread) Unmerged() bool {
	return t.Status != Done && !t.Archived && t.Checkout != nil && !t.Checkout.Removed && t.Standing.Ahead > 0 &&
		(t.Landed == nil || t.Landed.Head != t.Standing.Head)
}
