package record

import (
	"context"
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// Update changes a record that is not frozen. A version other than 0 must be
// the record's.
func (w *Writer) Update(ctx context.Context, m *model.Model, id string, version int64, in Input) (Row, error) {
	return w.writeRow(ctx, m, func() (string, error) {
		if err := w.prefetch(ctx, m, in); err != nil {
			return "", err
		}
		return id, w.update(ctx, m, id, version, in)
	})
}

func (w *Writer) update(ctx context.Context, m *model.Model, id string, version int64, in Input) error {
	row, err := w.loadEditable(ctx, m, id)
	if err != nil {
		return err
	}
	if err := checkVersion(m, row, version); err != nil {
		return err
	}
	if in.Lines == nil {
		in.Lines = keepLines(row.Lines)
	}
	return w.commit(ctx, w.draftInput(ctx, m, row, in))
}

// CheckVersion refuses a version, other than 0, that is not the record's. Its lock
// keeps it so for the write that follows.
func (w *Writer) CheckVersion(ctx context.Context, m *model.Model, id string, version int64) error {
	if version == 0 {
		return nil
	}
	var row Row
	var err error
	if w.rows != nil {
		w.forget()
		row, err = w.load(ctx, m, id)
	} else if err = w.Lock(ctx, m); err == nil {
		row, err = Get(ctx, w.tx, m, id)
	}
	if err != nil {
		return err
	}
	return checkVersion(m, row, version)
}

func checkVersion(m *model.Model, row Row, version int64) error {
	if version == 0 || version == row.Values[model.Version] {
		return nil
	}
	conflict := refuse(model.Version, "is out of date, as the %s has changed since: read it again, and repeat the change if it still applies", m.Name)
	conflict.Conflict, conflict.Problems[0].Plain = true, "the "+m.Noun()+" was changed since it was read"
	return conflict
}

// loadEditable loads a record to be changed by hand, not by an action or effect.
func (w *Writer) loadEditable(ctx context.Context, m *model.Model, id string) (Row, error) {
	row, err := w.load(ctx, m, id)
	if err == nil {
		err = w.checkNotFrozen(ctx, m, row)
	}
	if err == nil {
		err = w.checkParentNotFrozen(ctx, m, row.Values)
	}
	return row, err
}

// checkParentNotFrozen leaves a missing parent to the check of the line's refs.
func (w *Writer) checkParentNotFrozen(ctx context.Context, m *model.Model, line model.Record) error {
	if m.Parent == nil {
		return nil
	}
	id, _ := line[m.Parent.Name].(string)
	if parent, err := w.find(ctx, m.Parent.To, id); parent == nil {
		return err
	}
	_, err := w.loadEditable(ctx, m.Parent.To, id)
	return err
}

func (w *Writer) checkNotFrozen(ctx context.Context, m *model.Model, row Row) error {
	if m.Frozen == nil {
		return nil
	}
	d := w.evaluator(m, row)
	if frozen, _ := d.test(ctx, m.Frozen); !frozen {
		return d.err()
	}
	what, way := "it", "it stays as a record of what happened"
	if m.Lines != nil {
		what = "it and its lines"
	}
	if len(m.Actions) > 0 {
		var names []string
		for _, a := range m.Actions {
			names = append(names, "`"+a.Name+"`")
		}
		way = "use one of its actions (" + strings.Join(names, ", ") + "), or create a new one"
	}
	return refusal(tool.Problem{
		Message: fmt.Sprintf("this %s is frozen, so %s can't be changed or deleted: %s", m.Name, what, way),
		Plain:   fmt.Sprintf("this %s is final, so %s can't be changed or deleted", m.Noun(), what),
	})
}

// evaluator is a draft only for evaluating expressions over a stored record.
func (w *Writer) evaluator(m *model.Model, row Row) *draft {
	return &draft{Change: Change{Model: m, After: row.Values}, validation: &validation{}, w: w, lines: row.Lines}
}
