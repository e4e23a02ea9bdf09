package records

import (
	"context"

	"agents/internal/store"
	"agents/threads"
)

// LoadUsage is what a project has used: its lead, and its threads with their reviewers, archived ones too.
func (p *ProjectRecord) LoadUsage(ctx context.Context, q store.Querier) (threads.Usage, error) {
	// Under a budget every look asks, so the rest of each record is not decoded.
	type usageOnly struct {
		Usage threads.Usage `json:"usage"`
	}
	all, err := selectRecords[usageOnly](ctx, q, "threads", `WHERE project = ?`, p.Slug)

	total := p.LeadUsage
	for _, t := range all {
		total = total.Plus(t.Usage)
	}
	return total, err
}

// OutOfBudget returns the limit that the project has reached, or nil.
func (p *ProjectRecord) OutOfBudget(ctx context.Context, q store.Querier) (*threads.Halt, error) {
	budget := p.Settings.Budget
	if !budget.CountsTokens() {
		return nil, nil
	}

	used, err := p.LoadUsage(ctx, q)
	limit, reached := budget.Reached(used.Spend())
	if err != nil || !reached {
		return nil, err
	}
	return &threads.Halt{Limit: limit, OfProject: true}, nil
}
