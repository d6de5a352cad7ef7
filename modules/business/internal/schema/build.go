package schema

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// build adds the missing tables and columns. Refs come after all the tables,
// as models may point at each other.
func (c *change) build(ctx context.Context) error {
	for _, m := range c.set.Models() {
		if c.layout.table(m.Name) == nil {
			if err := c.createTable(ctx, m); err != nil {
				return err
			}
		}
	}
	for _, m := range c.set.Models() {
		c.layout.table(m.Name).describe(m)
		for _, f := range m.Fields {
			if err := c.buildColumn(ctx, f); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *change) createTable(ctx context.Context, m *model.Model) error {
	t := &table{Name: m.Name, Owner: m.Module.ID}
	c.layout.Tables = append(c.layout.Tables, t)
	c.created[m] = true

	var definitions, names []string
	for _, f := range m.System {
		definitions = append(definitions, c.definition(f)+" NOT NULL")
	}
	definitions = append(definitions, model.StageColumn+" BIGINT", model.PositionColumn+" BIGINT")
	for _, f := range m.Fields {
		names = append(names, f.Name)
		if f.Kind != model.Ref {
			definitions = append(definitions, c.newColumn(t, f)...)
		}
	}
	c.step("Create the model %s, with %s.", m.Name, strings.Join(names, ", "))
	n := c.layout.next()
	return c.exec(ctx,
		fmt.Sprintf(`CREATE TABLE %s (%s, CONSTRAINT ix_%d_id PRIMARY KEY (id))`, m.Table(), strings.Join(definitions, ", "), n),
		fmt.Sprintf(`CREATE INDEX ix_%d_created ON %s (%s, id)`, n, m.Table(), model.CreatedAt),
		fmt.Sprintf(`CREATE INDEX ix_%d_stage ON %s (%s, id) WHERE %[3]s IS NOT NULL`, n, m.Table(), model.StageColumn))
}

// newColumn adds f to the layout, and returns the definitions of its columns.
func (c *change) newColumn(t *table, f *model.Field) []string {
	col := &column{Serial: c.layout.next()}
	col.describe(f)
	t.Columns = append(t.Columns, col)
	if f.Folded() {
		return []string{c.definition(f), c.foldedDefinition(f)}
	}
	return []string{c.definition(f)}
}

func (c *change) buildColumn(ctx context.Context, f *model.Field) error {
	t := c.layout.table(f.Model.Name)
	var missing []string
	if col := t.column(f.Name); col == nil {
		if missing = c.newColumn(t, f); !c.created[f.Model] {
			c.step("Add the field %s.", path(f))
		}
	} else {
		if f.Folded() && !col.field().Folded() {
			missing = []string{c.foldedDefinition(f)}
		}
		if col.Kind == model.Number && f.Kind == model.Decimal {
			if err := c.toDecimal(ctx, t, col, f); err != nil {
				return err
			}
		}
		col.describe(f)
	}
	for _, definition := range missing {
		if err := c.exec(ctx, `ALTER TABLE `+t.quoted()+` ADD COLUMN `+definition); err != nil {
			return err
		}
	}
	return nil
}

func (c *change) definition(f *model.Field) string {
	text := f.Column() + " " + c.tx.Dialect().Text()
	switch {
	case f.Kind == model.Number, f.Kind == model.Money:
		return f.Column() + " BIGINT"
	case f.Kind == model.Bool:
		return f.Column() + " BOOLEAN"
	case f.To == nil:
		return text
	case f == f.Model.Parent:
		return text + " REFERENCES " + f.To.Table() + " (id) ON DELETE CASCADE"
	}
	return text + " REFERENCES " + f.To.Table() + " (id)"
}

func (c *change) foldedDefinition(f *model.Field) string {
	return f.FoldedColumn() + " " + c.tx.Dialect().Text()
}

type index struct{ name, statement string }

func (col *column) uniqueIndex() string { return fmt.Sprintf("ix_%d_unique", col.Serial) }

// indexes lists those that f needs. They end with id, which breaks ties in
// every order. Those that serve only equality leave empty values out, so that
// most inserts touch few of them.
func (col *column) indexes(f *model.Field) (all []index) {
	add := func(role, key, where string) {
		name := fmt.Sprintf("ix_%d_%s", col.Serial, role)
		all = append(all, index{name, fmt.Sprintf(`CREATE INDEX %s ON %s (%s, id)%s`, name, f.Model.Table(), key, where)})
	}
	switch {
	case f.Unique:
		name := col.uniqueIndex()
		all = append(all, index{name, fmt.Sprintf(`CREATE UNIQUE INDEX %s ON %s (%s)`, name, f.Model.Table(), f.Column())})
	case f.Index, f.Kind == model.Select:
		add("order", f.Column(), "")
	case f.Kind == model.Ref, f.Lookup: // a mask token matches a lookup field exactly
		add("equal", f.Column(), " WHERE "+f.Column()+" IS NOT NULL")
	}
	if (f.Lookup || f == f.Model.Display) && f.Folded() {
		add("folded", f.FoldedColumn(), " WHERE "+f.FoldedColumn()+" IS NOT NULL")
	}
	return all
}

func (c *change) index(ctx context.Context) error {
	for _, m := range c.set.Models() {
		for _, f := range m.Fields {
			col := c.column(f)
			var names, statements []string
			for _, ix := range col.indexes(f) {
				names = append(names, ix.name)
				if !slices.Contains(col.Indexes, ix.name) {
					statements = append(statements, ix.statement)
				}
			}
			for _, name := range col.Indexes {
				if !slices.Contains(names, name) {
					statements = append(statements, `DROP INDEX `+name)
				}
			}
			if len(statements) > 0 && c.before[f] != nil {
				c.step("Change the indexes of %s.", path(f))
			}
			if err := c.exec(ctx, statements...); err != nil {
				return err
			}
			col.Indexes = names
		}
	}
	return nil
}
