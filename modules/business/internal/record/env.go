package record

import (
	"context"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// ReadEnv is for the expressions of a stored record, outside a write. It reads
// nothing until one of them asks, and each other record once.
func ReadEnv(ctx context.Context, r store.Reader, row Row, now time.Time) model.Env {
	known := map[recordKey]model.Record{}
	once := func(key recordKey, read func() (model.Record, error)) (_ model.Record, err error) {
		if known[key] == nil {
			known[key], err = read()
		}
		return known[key], err
	}
	return model.Env{
		Record: row.Values, Lines: row.Lines, Now: now.UTC().Format(model.DatetimeLayout),
		Ref: func(f *model.Field, id string) (model.Record, error) {
			return once(recordKey{f.To, id}, func() (model.Record, error) { return selectOne(ctx, r, f.To, `id = $1 AND `+model.Published, id) })
		},
		Single: func(m *model.Model) (model.Record, error) {
			return once(recordKey{model: m}, func() (model.Record, error) { return selectOne(ctx, r, m, `TRUE`) })
		},
		First: func(f *model.Field, v any) (any, error) { return firstID(ctx, r, f, v) },
	}
}

func selectOne(ctx context.Context, r store.Reader, m *model.Model, where string, args ...any) (model.Record, error) {
	found, err := selectRecords(ctx, r, m, where, args...)
	if err != nil {
		return nil, err
	} else if len(found) == 0 {
		return nil, missing(m)
	}
	return found[0], nil
}

func firstID(ctx context.Context, r store.Reader, f *model.Field, v any) (id any, err error) {
	err = r.QueryRow(ctx, `SELECT MIN(id) FROM `+f.Model.Table()+` WHERE `+f.Column()+` = $1 AND `+model.Published, v).Scan(&id)
	return id, err
}

// IDOrSingle gives id, or where a Single model is given none, the id of its record.
func IDOrSingle(ctx context.Context, r store.Reader, m *model.Model, id string) (string, error) {
	if id != "" || !m.Single {
		return id, nil
	}
	found, err := selectOne(ctx, r, m, `TRUE`)
	return idOf(found), err
}

// ReadLocale reads the settings of the modules that m is among.
func ReadLocale(ctx context.Context, r store.Reader, m *model.Model) (model.Locale, error) {
	return m.Set.Locale(ReadEnv(ctx, r, Row{}, time.Time{}).Single)
}

func (d *draft) env(ctx context.Context) model.Env {
	// What an expression's error says is shown to the caller. A fault is kept apart.
	needs := func(m *model.Model, found model.Record, err error) (model.Record, error) {
		if !d.ok(err) || found == nil {
			return nil, errors.New("needs a record of " + m.Noun() + " that doesn't exist")
		}
		return found, nil
	}
	return model.Env{
		Record: d.After, Lines: d.lines, Line: d.line, Input: d.input, Now: d.w.stamp,
		Ref: func(f *model.Field, id string) (model.Record, error) {
			found, err := d.w.find(ctx, f.To, id)
			return needs(f.To, found, err)
		},
		Single: func(m *model.Model) (model.Record, error) {
			found, err := d.w.single(ctx, m)
			return needs(m, found, err)
		},
		First: func(f *model.Field, v any) (any, error) {
			d.ok(d.w.holdOne(ctx, valueLock(f, v), false))
			id, err := firstID(ctx, d.w.tx, f, v)
			d.ok(err)
			return id, nil
		},
	}
}

// single gives a Single model's record as this write has left it.
func (w *Writer) single(ctx context.Context, m *model.Model) (model.Record, error) {
	if id, known := w.singleID[m]; known {
		return w.find(ctx, m, id)
	}
	if err := w.holdOne(ctx, recordLock(m, ""), false); err != nil {
		return nil, err
	}
	stored, err := selectOne(ctx, w.tx, m, `TRUE`)
	if err != nil {
		return nil, err
	}
	key := recordKey{m, idOf(stored)}
	if w.singleID[m] = key.id; w.records[key] == nil {
		w.records[key] = stored
	}
	return w.records[key], nil
}

// today is in the zone of the Locale.
func (d *draft) today(ctx context.Context) string {
	locale, err := d.Model.Set.Locale(d.env(ctx).Single)
	if !d.ok(err) {
		locale.Zone = time.UTC
	}
	return locale.Today(d.w.now)
}
