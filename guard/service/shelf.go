package service

import (
	"context"
	"sync"

	"agents/guard/internal/ledger"
	"agents/guard/internal/review"
	"agents/guard/internal/rules"
	"agents/guard/internal/wire"
)

// Projects and Book make the team's record a review.Shelf.
func (t *team) Projects(ctx context.Context) ([]review.Project, error) {
	_ = t.recorder.flush(ctx) // what is stored can be shown all the same
	keys, err := t.ledger.Projects(ctx)
	projects := make([]review.Project, len(keys))
	for i, key := range keys {
		projects[i] = review.Project{Key: key, Name: key}
	}
	return projects, err
}

func (t *team) Book(ctx context.Context, key string) (*review.Book, error) {
	source, err := ledger.RulesFile(ctx, t.ledger, key)
	return &review.Book{Project: review.Project{Key: key, Name: key}, Ledger: t.ledger, DefaultStage: t.DefaultStage,
		File: sync.OnceValues(func() (*rules.File, error) { return review.Uploaded(source) })}, t.ledger.Explain(err)
}

// label returns the name that a project is counted under.
func (t *team) label(name string) string {
	if len(name) > 256 || !t.pattern.MatchString(name) {
		return wire.Unlabelled
	}
	return name
}
