// Package schema keeps the tables of declared models in step with their
// manifests, on either store. It adds freely, and loses or invalidates data
// only where a manifest declares a migration.
package schema

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// A change is one run of Apply.
type change struct {
	tx     *store.Tx
	layout *layout
	set    *model.Set
	module *model.Module
	now    string

	// reinstall says that the module comes back to its kept data.
	reinstall bool

	// before has what each field was, after the migrations. A new one is absent.
	before map[*model.Field]*column

	// created has the models that can have no records yet.
	created map[*model.Model]bool

	// rewritten has the columns whose values this change has altered.
	rewritten map[*column]bool

	fills    []fill
	steps    []string
	refusals []error
}

// Apply makes the tables fit set, in which module is the one that is new or
// changed. was is its row until now, or zero. Apply returns its steps in
// words. After an error, tx must be rolled back.
func Apply(ctx context.Context, tx *store.Tx, set *model.Set, module *model.Module, was store.InstalledModule, now time.Time) ([]string, error) {
	l, err := parseLayout(tx.Setting(ctx, layoutSetting))
	if err != nil {
		return nil, err
	}
	c := &change{
		tx: tx, layout: l, set: set, module: module, now: now.UTC().Format(model.DatetimeLayout),
		reinstall: was.ID != "" && !was.Active,
		before:    map[*model.Field]*column{}, created: map[*model.Model]bool{}, rewritten: map[*column]bool{},
	}
	migrate := func(ctx context.Context) error { return c.migrate(ctx, was.Version) }
	for _, phase := range []func(context.Context) error{c.lock, migrate, c.compare, c.build, c.makeSingles, c.backfill, c.checkRecords, c.index} {
		if err := phase(ctx); err != nil {
			return nil, err
		}
		if len(c.refusals) > 0 {
			return nil, errors.Join(c.refusals...)
		}
	}
	l.next() // also if only an expression changed
	return c.steps, l.write(ctx, tx)
}

// lock keeps writers of records out, taking their locks in their order, so that
// it can't deadlock with one.
func (c *change) lock(ctx context.Context) error {
	slices.SortFunc(c.layout.Tables, func(a, b *table) int { return strings.Compare(a.Name, b.Name) })
	for _, t := range c.layout.Tables {
		if err := c.tx.Lock(ctx, "records/"+t.Name); err != nil {
			return err
		}
	}
	return nil
}

func (c *change) step(format string, args ...any) {
	c.steps = append(c.steps, fmt.Sprintf(format, args...))
}

// refuse notes a reason. The phase goes on, so that its reasons come together.
func (c *change) refuse(format string, args ...any) {
	c.refusals = append(c.refusals, fmt.Errorf(format, args...))
}

func (c *change) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := c.tx.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (c *change) count(ctx context.Context, from string, args ...any) (n int64, err error) {
	err = c.tx.QueryRow(ctx, `SELECT COUNT(*) FROM `+from, args...).Scan(&n)
	return n, err
}

func (c *change) column(f *model.Field) *column { return c.layout.table(f.Model.Name).column(f.Name) }

// populated lists the fields of the models that may have records.
func (c *change) populated() (fields []*model.Field) {
	for _, m := range c.set.Models() {
		if !c.created[m] {
			fields = append(fields, m.Fields...)
		}
	}
	return fields
}

func path(f *model.Field) string { return f.Model.Name + "." + f.Name }

func records(n int64) string {
	if n == 1 {
		return "1 record"
	}
	return fmt.Sprintf("%d records", n)
}
