package commands

import (
	"context"
	"errors"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/preview"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
)

var errRolledBack = errors.New("rolled back after a dry run")

// runAndRollBack does a write, has it described, and rolls it back. It appends the
// witness of the changes to any that describe gives.
func (c modelTools) runAndRollBack(ctx context.Context, write func(*store.Tx, *record.Writer) error, describe func(*preview.Describer) tool.Effect) (effect tool.Effect, err error) {
	err = c.store.Write(ctx, func(tx *store.Tx) error {
		w, err := c.writer(ctx, tx)
		if err != nil {
			return err
		}
		if err := write(tx, w); err != nil {
			return err
		}
		d := preview.NewDescriber(ctx, tx, w.Changes())
		effect = describe(d)
		effect.Witness += preview.Witness(c.set, w.Changes())
		if d.Err() != nil {
			return d.Err()
		}
		return errRolledBack
	})
	if !errors.Is(err, errRolledBack) {
		return tool.Effect{}, err
	}
	return effect, nil
}
