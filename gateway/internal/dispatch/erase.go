package dispatch

import (
	"context"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// beginErasure takes an erasure to the gateway's own copies, in the transaction of its write.
func (d *Dispatcher) beginErasure(ctx context.Context, tx *store.Tx, c *call, erased *tool.Erasure) error {
	c.erases = true
	planIDs, err := d.Journal.Erase(ctx, tx, erased.AuditIDs)
	if err != nil {
		return err
	}
	return d.Plans.QueueErasure(ctx, tx, c.planID, erased.RecordIDs, planIDs)
}

// finishErasure follows the end of that transaction.
func (d *Dispatcher) finishErasure(ctx context.Context, c *call) {
	if !c.erases {
		return
	}
	if err := d.Plans.EraseQueued(context.WithoutCancel(ctx)); err != nil {
		d.logFault(c, "the plans that show an erased record are left to the next sweep", err)
	}
}
