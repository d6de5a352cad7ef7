package main

import (
	"context"
	"fmt"
	"time"
)

const (
	undoTarget = "undo"
	heldTarget = "held"

	writePolicy = "table_access: {default: read_write}\n"
	undoPolicy  = writePolicy + "undo: {keep_days: 7}\n"
	heldPolicy  = undoPolicy + "approvals: {writes: true}\n"

	previewLimit = 2 * time.Second
)

func writeWorkloads() []workload {
	return []workload{
		{name: "write16", kind: updateRows, clients: 16, rows: 1},
		{name: "write1", kind: updateRows, clients: 1, rows: 1},
		{name: "preview", kind: previewRows, clients: 1, rows: 10_000},
	}
}

// writes changes the balances of pgbench's accounts, so no read can be verified after it.
func (b *bench) writes(ctx context.Context) error {
	for _, setup := range []gatehouseSetup{
		{name: sqliteTarget, policy: writePolicy}, {name: undoTarget, policy: undoPolicy}, {name: heldTarget, policy: heldPolicy},
	} {
		setup.binary = b.gatehouse
		if err := b.addGatehouse(ctx, setup); err != nil {
			return fmt.Errorf("start %s: %w", setup.name, err)
		}
	}
	return b.compare(ctx, writeWorkloads())
}

// rejectPlans makes room, as only so many may wait.
func (t *target) rejectPlans(ctx context.Context) error {
	_, err := t.store.Exec(ctx, `UPDATE plans SET state = 'rejected', ended_at = created_at WHERE ended_at = 0`)
	return err
}

// verifyWrite checks that an answer counts the rows, or names a plan.
func (w workload) verifyWrite(answer []byte) error {
	texts, err := decodeTexts[struct {
		RowCount int
		PlanID   string `json:"plan_id"`
	}](answer)
	if err == nil && (w.kind == updateRows && texts[0].RowCount != w.rows || w.kind == previewRows && texts[0].PlanID == "") {
		return fmt.Errorf("the write's answer is wrong: %.500s", answer)
	}
	return err
}
