package schema

import (
	"context"
	"errors"
	"fmt"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// A fill waits for the new columns. It holds its table and column, which later
// migrations may rename. The column is nil if it is new.
type fill struct {
	model.Migration
	table  *table
	column *column
}

// backfill gives existing records their declared fills, defaults and computed values.
func (c *change) backfill(ctx context.Context) error {
	for _, declared := range c.fills {
		if err := c.fill(ctx, declared); err != nil {
			return err
		}
	}
	for _, f := range c.populated() {
		if was := c.before[f]; was != nil && f.Folded() && !was.field().Folded() {
			if err := c.foldOptions(ctx, f, was.Options); err != nil {
				return err
			}
		}
	}
	// What decides whether a record is frozen comes first.
	var fields []*model.Field
	for _, m := range c.set.Models() {
		if m.Frozen != nil {
			fields = append(fields, m.Frozen.Reads()...)
		}
	}
	done := map[*model.Field]bool{}
	for _, f := range append(fields, c.populated()...) {
		if err := c.derive(ctx, f, done); err != nil {
			return err
		}
	}
	return nil
}

func (c *change) fill(ctx context.Context, declared fill) error {
	m, name := c.set.Model(declared.table.Name), declared.Field
	if declared.column != nil {
		name = declared.column.Name
	}
	if m == nil || declared.table.column(name) == nil || m.Field(name) == nil {
		return nil // a later version dropped it
	}
	f := m.Field(name)
	if declared.Value != nil {
		return c.fillFrom(ctx, f, declared.Value)
	}
	value, err := f.Parse(declared.To)
	if err != nil {
		c.refuse("the value of the migration at line %d %w", declared.Line, err)
		return nil
	}
	c.layout.noteRewrite(c.column(f), "", f.Encode(value))
	n, err := c.assign(ctx, f, value, f.Column()+` IS NULL`)
	c.step("Fill %s in %s.", path(f), records(n))
	return err
}

// fillFrom works out the empty values of f, also in frozen records.
func (c *change) fillFrom(ctx context.Context, f *model.Field, expr *model.Expr) error {
	var written int64
	err := eachRecord(ctx, c.tx, f.Model, c.now, func(r *storedRecord) error {
		if r.values[f.Name] != nil {
			return nil
		}
		value, err := r.eval(ctx, expr)
		if err != nil || value == nil {
			return err
		}
		written++
		_, err = c.assign(ctx, f, value, `id = $1`, r.values[model.ID])
		return err
	})
	if err != nil {
		return fmt.Errorf("fill %s: %w", path(f), err)
	}
	if written > 0 {
		c.step("Fill %s in %s.", path(f), records(written))
	}
	return nil
}

// foldOptions fills the folded column of a select that became text.
func (c *change) foldOptions(ctx context.Context, f *model.Field, options []string) error {
	for _, option := range options {
		if _, err := c.tx.Exec(ctx, `UPDATE `+f.Model.Table()+` SET `+f.FoldedColumn()+` = $1 WHERE `+f.Column()+` = $2`, model.Fold(option), option); err != nil {
			return err
		}
	}
	return nil
}

// derive works out f where it must, after the fields that it reads.
func (c *change) derive(ctx context.Context, f *model.Field, done map[*model.Field]bool) error {
	expr := f.Computed
	if expr == nil {
		expr = f.Default
	}
	if done[f] || expr == nil || c.created[f.Model] {
		return nil
	}
	done[f] = true
	inputChanged := false
	for _, input := range expr.Reads() {
		if err := c.derive(ctx, input, done); err != nil {
			return err
		}
		inputChanged = inputChanged || c.rewritten[c.column(input)]
	}

	was := c.before[f]
	switch {
	case was == nil, c.mayLack(f) && (f.ReadOnly || f.Required):
	case f.Computed != nil && (inputChanged || was.Computed != f.Computed.Source):
	case f.Computed == nil && (!was.HasDefault || f.Required && !was.Required):
	default:
		return nil
	}
	var written int64
	err := eachRecord(ctx, c.tx, f.Model, c.now, func(r *storedRecord) error {
		old := r.values[f.Name]
		if f.Computed == nil && old != nil {
			return nil
		}
		// A frozen record keeps what it has, and gains only what it must have.
		if was != nil && (old != nil || !c.mayLack(f) && !f.Required) {
			if frozen, err := r.frozen(ctx); frozen || err != nil {
				return err
			}
		}
		value, err := r.eval(ctx, expr)
		if err != nil || value == old {
			return err
		}
		written++
		_, err = c.assign(ctx, f, value, `id = $1`, r.values[model.ID])
		return err
	})
	if err != nil {
		return fmt.Errorf("work out %s: %w", path(f), err)
	}
	if written > 0 && (!f.Model.Single || was != nil) {
		c.step("Work out %s for %s.", path(f), records(written))
	}
	return nil
}

// assign writes a value, and its folded form, to the records that match.
func (c *change) assign(ctx context.Context, f *model.Field, value any, where string, args ...any) (int64, error) {
	args = append(args, value)
	set := fmt.Sprintf(`%s = $%d`, f.Column(), len(args))
	if f.Folded() {
		var folded any
		if text, ok := value.(string); ok {
			folded = model.Fold(text)
		}
		args = append(args, folded)
		set += fmt.Sprintf(`, %s = $%d`, f.FoldedColumn(), len(args))
	}
	n, err := c.tx.Exec(ctx, `UPDATE `+f.Model.Table()+` SET `+set+` WHERE `+where, args...)
	switch {
	case errors.Is(err, store.ErrDuplicate):
		return 0, fmt.Errorf("the field %s is unique, but records would share a value", path(f))
	case errors.Is(err, store.ErrReferenced):
		return 0, fmt.Errorf("the field %s would refer to a %s that does not exist", path(f), f.To.Name)
	}
	if n > 0 {
		c.rewritten[c.column(f)] = true
	}
	return n, err
}
