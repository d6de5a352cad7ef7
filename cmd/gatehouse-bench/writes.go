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

	plainTable   = "pgbench_accounts"
	stampedTable = "stamped_accounts"

	createStampedTable = `DROP TABLE IF EXISTS ` + stampedTable + `;
		CREATE TABLE ` + stampedTable + ` AS SELECT *, now() AS changed FROM ` + plainTable + `;
		ALTER TABLE ` + stampedTable + ` ADD PRIMARY KEY (aid); ANALYZE ` + stampedTable + `;
		CREATE OR REPLACE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.changed = now(); RETURN NEW; END';
		CREATE TRIGGER stamp BEFORE UPDATE ON ` + stampedTable + ` FOR EACH ROW EXECUTE FUNCTION stamp()`
)

func writeWorkloads() []workload {
	return []workload{
		{name: "write16", kind: updateRows, clients: 16, rows: 1, table: plainTable},
		{name: "write1", kind: updateRows, clients: 1, rows: 1, table: plainTable},
		{name: "trigger16", kind: updateRows, clients: 16, rows: 1, table: stampedTable},
		{name: "trigger1", kind: updateRows, clients: 1, rows: 1, table: stampedTable},
		{name: "preview", kind: previewRows, clients: 1, rows: 10_000, table: plainTable},
	}
}

// writes changes the balances of pgbench's accounts, so no read can be verified after it.
func (b *bench) writes(ctx context.Context) error {
	if _, err := b.admin.Exec(ctx, createStampedTable); err != nil {
		return err
	}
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
