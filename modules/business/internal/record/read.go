package record

import (
	"context"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// Get reads a record with its lines. An unknown id is a Refusal.
func Get(ctx context.Context, r store.Reader, m *model.Model, id string) (Row, error) {
	var row Row
	// Outside a transaction, a write may fall between the two reads. The lines
	// belong to the record if it has the same version before and after them.
	for {
		var found []model.Record
		var err error
		if Storable(id) {
			if found, err = selectRecords(ctx, r, m, `id = $1 AND `+model.Published, id); err != nil {
				return Row{}, err
			}
		}
		if len(found) == 0 {
			return Row{}, missing(m)
		}
		settled := row.Values[model.Version] == found[0][model.Version]
		if row.Values = found[0]; settled || m.Lines == nil {
			return row, nil
		}
		if row.Lines, err = selectLines(ctx, r, m, id); err != nil {
			return Row{}, err
		}
	}
}

// MissingRefs has a Problem for each ref among values that matches no record. It
// completes a refusal, so it passes over a failure of the store.
func MissingRefs(ctx context.Context, r store.Reader, m *model.Model, values model.Record) (problems []tool.Problem) {
	for _, f := range m.Fields {
		if id, given := values[f.Name].(string); given && f.Kind == model.Ref {
			if found, err := selectRecords(ctx, r, f.To, `id = $1 AND `+model.Published, id); err == nil && len(found) == 0 {
				problems = append(problems, blame(f, notFound(f.To)))
			}
		}
	}
	return problems
}

func selectLines(ctx context.Context, r store.Reader, m *model.Model, id string) ([]model.Record, error) {
	return selectRecords(ctx, r, m.Lines, m.Lines.Parent.Column()+` = $1`+model.LineOrder, id)
}

func selectRecords(ctx context.Context, r store.Reader, m *model.Model, where string, args ...any) ([]model.Record, error) {
	fields := allFields(m)
	columns := make([]string, len(fields))
	for i, f := range fields {
		columns[i] = f.Column()
	}
	cells, targets := scanTargets(len(fields))
	meter := meterOf(ctx)
	return store.Collect(ctx, r, func(row store.Row) (model.Record, error) {
		if err := row.Scan(targets...); err != nil {
			return nil, err
		}
		record := make(model.Record, len(fields))
		for i, f := range fields {
			record[f.Name] = f.FromColumn(cells[i])
		}
		return record, meter.read(m, record)
	}, `SELECT `+strings.Join(columns, ",")+` FROM `+m.Table()+` WHERE `+where, args...)
}

func scanTargets(n int) (cells, targets []any) {
	cells, targets = make([]any, n), make([]any, n)
	for i := range cells {
		targets[i] = &cells[i]
	}
	return cells, targets
}
