package coordinator

import (
	"context"

	"agents/internal/store"
)

// Witness leaves the caller's receipt for a write that belongs to no project.
func (c *Coordinator) Witness(ctx context.Context, what, detail string) (receipt *store.Receipt, err error) {
	err = c.db.Write(ctx, func(tx store.Querier) error {
		receipt, err = store.AddReceipt(ctx, tx, store.Receipt{What: what, Who: "user (" + c.me().String() + ")", Detail: detail})
		return err
	})
	return receipt, err
}
