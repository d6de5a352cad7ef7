package schema

import (
	"context"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// checkRecords refuses new rules that existing records break. A refusal counts
// them, and repeats no value but an option.
func (c *change) checkRecords(ctx context.Context) error {
	for _, f := range c.populated() {
		for _, check := range []func(context.Context, *model.Field) error{c.checkOptions, c.checkRequired, c.checkUnique, c.checkLength} {
			if err := check(ctx, f); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *change) checkOptions(ctx context.Context, f *model.Field) error {
	was := c.before[f]
	if was == nil || f.Kind != model.Select {
		return nil
	}
	for _, option := range was.Options {
		if slices.Contains(f.Options, option) {
			continue
		}
		n, err := c.count(ctx, f.Model.Table()+` WHERE `+f.Column()+` = $1`, option)
		if err != nil {
			return err
		}
		if n > 0 {
			c.refuse("the option %q of %s is gone, but is used by %s: %s", option, path(f), records(n),
				c.declare(model.MapOption, f.Model.Name, f.Name, fmt.Sprintf(", from = %q, to = OPTION", option)))
		}
		c.step("Remove the option %q from %s.", option, path(f))
	}
	return nil
}

func (c *change) checkRequired(ctx context.Context, f *model.Field) error {
	if was := c.before[f]; !c.column(f).Required || was != nil && was.Required && !c.mayLack(f) {
		return nil
	}
	n, err := c.count(ctx, f.Model.Table()+` WHERE `+f.Column()+` IS NULL`)
	if n > 0 {
		c.refuse("the field %s is required, but is empty in %s: give it a default, or %s", path(f), records(n),
			c.declare(model.Fill, f.Model.Name, f.Name, ", value = VALUE"))
	}
	return err
}

func (c *change) checkUnique(ctx context.Context, f *model.Field) error {
	if col := c.column(f); !f.Unique || slices.Contains(col.Indexes, col.uniqueIndex()) {
		return nil
	}
	n, err := c.count(ctx, fmt.Sprintf(`%[1]s WHERE %[2]s IN (SELECT %[2]s FROM %[1]s GROUP BY %[2]s HAVING COUNT(*) > 1)`, f.Model.Table(), f.Column()))
	if n > 0 {
		c.refuse("the field %s is unique, but %s share their values: make them differ before it becomes unique, or %s",
			path(f), records(n), c.declare(model.Drop, f.Model.Name, f.Name, ""))
	}
	return err
}

// checkLength holds on both stores, so that they accept the same modules.
func (c *change) checkLength(ctx context.Context, f *model.Field) error {
	col := c.column(f)
	if !f.Folded() || !slices.ContainsFunc(col.indexes(f), func(ix index) bool { return !slices.Contains(col.Indexes, ix.name) }) {
		return nil
	}
	n, err := c.count(ctx, f.Model.Table()+` WHERE octet_length(`+f.Column()+`) > $1 OR octet_length(`+f.FoldedColumn()+`) > $1`, model.MaxIndexedBytes)
	if n > 0 {
		c.refuse("the field %s can't be indexed, as it has over %d bytes in %s: shorten those values first", path(f), model.MaxIndexedBytes, records(n))
	}
	return err
}

// mayLack reports whether records may have been written without f: it is in
// another module's table, and this module is being installed again.
func (c *change) mayLack(f *model.Field) bool {
	return c.reinstall && f.Model.Module != c.module && f.Module == c.module
}
