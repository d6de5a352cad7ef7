package schema

import (
	"context"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

func (c *change) dropColumn(ctx context.Context, t *table, col *column) error {
	if err := c.dropCounters(ctx, t.Name+"."+col.Name); err != nil {
		return err
	}
	var statements []string
	for _, name := range col.Indexes { // SQLite drops no indexed column
		statements = append(statements, `DROP INDEX `+name)
	}
	f, drop := col.field(), `ALTER TABLE `+t.quoted()+` DROP COLUMN `
	if statements = append(statements, drop+f.Column()); f.Folded() {
		statements = append(statements, drop+f.FoldedColumn())
	}
	t.Columns = slices.DeleteFunc(t.Columns, func(other *column) bool { return other == col })
	return c.exec(ctx, statements...)
}

// dropTable takes with it the module's own refs to the table, if they go too.
func (c *change) dropTable(ctx context.Context, t *table) error {
	for _, holder := range c.layout.Tables {
		for _, col := range slices.Clone(holder.Columns) {
			switch {
			case holder != t && col.To != t.Name:
			case col.Owner != c.module.ID:
				c.refuse("the model %s can't be dropped, as the module %s keeps data in %s.%s", t.Name, col.Owner, holder.Name, col.Name)
			case holder == t:
			case c.set.Model(holder.Name) != nil:
				c.refuse("the model %s can't be dropped while %s.%s refers to it: %s", t.Name, holder.Name, col.Name, c.declare(model.Drop, holder.Name, col.Name, ""))
			default:
				c.step("Drop the field %s.%s, which refers to %s.", holder.Name, col.Name, t.Name)
				if err := c.dropColumn(ctx, holder, col); err != nil {
					return err
				}
			}
		}
	}
	if len(c.refusals) > 0 {
		return nil
	}
	n, err := c.count(ctx, t.quoted())
	if err != nil {
		return err
	}
	if err := c.dropCounters(ctx, t.Name); err != nil {
		return err
	}
	for _, statement := range []string{
		`DELETE FROM business_stages WHERE model = $1`,
		`UPDATE business_writes SET state = 'final' WHERE state = 'undoable' AND (model = $1 OR id IN (SELECT write_id FROM business_history WHERE model = $1))`,
		`DELETE FROM business_history WHERE model = $1`,
	} {
		if _, err := c.tx.Exec(ctx, statement, t.Name); err != nil {
			return err
		}
	}
	c.step("Drop the model %s, and lose %s.", t.Name, records(n))
	c.layout.Tables = slices.DeleteFunc(c.layout.Tables, func(other *table) bool { return other == t })
	return c.exec(ctx, `DROP TABLE `+t.quoted())
}

func (c *change) renameTable(ctx context.Context, t *table, to string) error {
	if taken := c.layout.table(to); taken != nil {
		c.refuse("the model %s can't be renamed, as %s holds data of the module %s: choose another name", t.Name, to, taken.Owner)
		return nil
	}
	c.step("Rename the model %s to %s.", t.Name, to)
	for _, holder := range c.layout.Tables {
		for _, col := range holder.Columns {
			if col.To == t.Name {
				col.To = to
			}
		}
	}
	if err := c.moveCounters(ctx, t.Name, to); err != nil {
		return err
	}
	for _, holder := range []string{"business_stages", "business_writes", "business_history"} {
		if _, err := c.tx.Exec(ctx, `UPDATE `+holder+` SET model = $1 WHERE model = $2`, to, t.Name); err != nil {
			return err
		}
	}
	old := t.quoted()
	t.Name = to
	return c.exec(ctx, `ALTER TABLE `+old+` RENAME TO `+t.quoted())
}

func (c *change) renameColumn(ctx context.Context, t *table, col *column, to string) error {
	if taken := t.column(to); taken != nil {
		c.refuse("the field %s.%s can't be renamed, as %s holds data of the module %s: choose another name", t.Name, col.Name, to, taken.Owner)
		return nil
	}
	c.step("Rename the field %s.%s to %s.", t.Name, col.Name, to)
	if err := c.moveCounters(ctx, t.Name+"."+col.Name, t.Name+"."+to); err != nil {
		return err
	}
	old := col.field()
	col.Name = to
	rename := `ALTER TABLE ` + t.quoted() + ` RENAME COLUMN `
	statements := []string{rename + old.Column() + ` TO ` + col.field().Column()}
	if old.Folded() {
		statements = append(statements, rename+old.FoldedColumn()+` TO `+col.field().FoldedColumn())
	}
	return c.exec(ctx, statements...)
}

// ofSequence matches the counters under $1, a model or a field. Package record
// names them model.field or model.field.year.
const ofSequence = `substr(name || '.', 1, length(CAST($1 AS TEXT)) + 1) = $1 || '.'`

// moveCounters lets a renamed sequence go on from its last number.
func (c *change) moveCounters(ctx context.Context, from, to string) error {
	_, err := c.tx.Exec(ctx, `UPDATE business_sequences SET name = $2 || substr(name, length(CAST($1 AS TEXT)) + 1) WHERE `+ofSequence, from, to)
	return err
}

func (c *change) dropCounters(ctx context.Context, of string) error {
	_, err := c.tx.Exec(ctx, `DELETE FROM business_sequences WHERE `+ofSequence, of)
	return err
}
