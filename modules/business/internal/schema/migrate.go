package schema

import (
	"context"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// declare spells the migration that would allow a change.
func (c *change) declare(op model.MigrationOp, modelName, field, rest string) string {
	if field != "" {
		rest = fmt.Sprintf(", field = %q%s", field, rest)
	}
	return fmt.Sprintf("in a new version, declare a [[migration]] with version = THAT VERSION, op = %q, model = %q%s", op, modelName, rest)
}

// migrate runs the migrations above a version, oldest first. It passes over one
// whose subject is absent, which happens when an upgrade skips versions. That
// hides no slip, as the later phases refuse what no migration covered.
func (c *change) migrate(ctx context.Context, from string) error {
	if from == "" {
		return nil
	}
	due := slices.DeleteFunc(slices.Clone(c.module.Migrations), func(m model.Migration) bool { return compareVersions(m.Version, from) <= 0 })
	slices.SortStableFunc(due, func(a, b model.Migration) int {
		if order := compareVersions(a.Version, b.Version); order != 0 {
			return order
		}
		return rank(a) - rank(b)
	})
	for _, m := range due {
		if err := c.run(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// compareVersions takes versions that package manifest has checked.
func compareVersions(a, b string) int { return semver.MustParse(a).Compare(semver.MustParse(b)) }

// rank orders one version's migrations. They all use the old names, so names
// change last.
func rank(m model.Migration) int {
	switch {
	case m.Op == model.MapOption, m.Op == model.Fill:
		return 0
	case m.Op == model.Drop && m.Field != "":
		return 1
	case m.Field != "":
		return 2
	case m.Op == model.Drop:
		return 3
	}
	return 4
}

func (c *change) run(ctx context.Context, m model.Migration) error {
	t := c.layout.table(m.Model)
	if t == nil {
		return nil
	}
	col := t.column(m.Field)
	owner, subject := t.Owner, t.Name
	switch {
	case col != nil:
		owner, subject = col.Owner, t.Name+"."+col.Name
	case m.Field != "":
		owner = c.module.ID
	}
	to, _ := m.To.(string)
	switch {
	case owner != c.module.ID:
		c.refuse("the migration at line %d names %s, which only the module %s may migrate", m.Line, subject, owner)
	case m.Op == model.Fill:
		c.fills = append(c.fills, fill{m, t, col})
	case m.Field == "" && m.Op == model.Drop:
		return c.dropTable(ctx, t)
	case m.Field == "":
		return c.renameTable(ctx, t, to)
	case col == nil:
	case m.Op == model.Drop:
		n, err := c.count(ctx, t.quoted()+` WHERE `+col.field().Column()+` IS NOT NULL`)
		if err != nil {
			return err
		}
		c.step("Drop the field %s, and lose its value in %s.", subject, records(n))
		return c.dropColumn(ctx, t, col)
	case m.Op == model.Rename:
		return c.renameColumn(ctx, t, col, to)
	case col.Kind != model.Select:
		c.refuse("the migration at line %d maps an option of %s, which was not a select", m.Line, subject)
	default:
		return c.mapOption(ctx, t, col, m.From, to)
	}
	return nil
}

func (c *change) mapOption(ctx context.Context, t *table, col *column, from, to string) error {
	name := col.field().Column()
	n, err := c.tx.Exec(ctx, `UPDATE `+t.quoted()+` SET `+name+` = $1 WHERE `+name+` = $2`, to, from)
	c.step("Change %s.%s from %q to %q in %s.", t.Name, col.Name, from, to, records(n))
	if !slices.Contains(col.Options, to) {
		col.Options = append(col.Options, to) // so that checkOptions looks for it
	}
	c.layout.noteRewrite(col, from, to)
	c.rewritten[col] = n > 0 || c.rewritten[col]
	return err
}
