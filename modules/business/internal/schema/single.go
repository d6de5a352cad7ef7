package schema

import (
	"context"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// makeSingles gives each Single model its record, which backfill then gives its defaults.
func (c *change) makeSingles(ctx context.Context) error {
	for _, m := range c.set.Models() {
		if !m.Single {
			continue
		}
		switch n, err := c.count(ctx, m.Table()); {
		case err != nil:
			return err
		case n > 1:
			c.refuse("the model %s is single, but has %s: delete all but one first", m.Name, records(n))
		case n == 0:
			if err := c.makeSingle(ctx, m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *change) makeSingle(ctx context.Context, m *model.Model) error {
	delete(c.created, m)
	for _, f := range m.Fields {
		delete(c.before, f) // so that it counts as new
	}
	_, err := c.tx.Exec(ctx, `INSERT INTO `+m.Table()+` (id, created_at, updated_at, version) VALUES ($1, $2, $2, 1)`, ulid.Make().String(), c.now)
	return err
}
