package bulk

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/store"
)

// A sample has this many new records, and this many changed fields.
const (
	sampledRecords = 5
	sampledChanges = 50
)

// A sampler shows only what the caller reads in clear.
type sampler struct {
	*Request
	*currencies
}

// AddSamples shows how the first good rows were read, and what the first updates change.
// It leaves out defaults, which could come from a model that the caller can't read.
func (req *Request) AddSamples(ctx context.Context, r store.Reader, report *recordapi.Report, entries []Entry, now time.Time) error {
	s := sampler{req, newCurrencies(ctx, r, now)}
	report.Sample, report.Updates = s.created(entries), s.updated(entries)
	return s.fault
}

func (s sampler) inClear(f *model.Field) bool {
	return f != nil && rights.VisibilityOf(s.Call.Caller, f) == recordapi.Unmasked
}

// show spells the value that a field has in values, in the currency of the entry.
func (s sampler) show(f *model.Field, values model.Record, e *Entry) string {
	v := values[f.Name]
	if id, isSet := v.(string); isSet && f.Kind == model.Ref && s.inClear(f.To.Display) && f.To.Display.Kind != model.Ref {
		if other, err := s.env.Ref(f, id); err == nil && other[f.To.Display.Name] != nil {
			f, v = f.To.Display, other[f.To.Display.Name]
		}
	} else if f.Kind == model.Money && v != nil {
		code := s.of(f, e).Code
		return f.Show(v, code) + " " + code
	}
	return model.Truncate(f.Show(v, ""), model.ShownName)
}

func (s sampler) created(entries []Entry) *tool.Table {
	good := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.ID == "" })
	good = good[:min(len(good), sampledRecords)]
	t := &tool.Table{Columns: []string{}, Rows: make([][]string, len(good))}
	for _, f := range s.Model.Fields {
		if s.inClear(f) && slices.ContainsFunc(good, func(e Entry) bool { return e.Input.Values[f.Name] != nil }) {
			t.Columns = append(t.Columns, f.Label())
			for i, e := range good {
				t.Rows[i] = append(t.Rows[i], s.show(f, e.Input.Values, &e))
			}
		}
	}
	return t
}

// updated is nil without any change to show.
func (s sampler) updated(entries []Entry) *tool.Table {
	t := &tool.Table{Columns: []string{"Row", s.Model.Label(), "Field", "Before", "After"}}
	for _, e := range entries {
		if !e.Updated || len(t.Rows) >= sampledChanges {
			continue
		}
		stored, changes, name := &Entry{Target: e.Target}, s.changes(&e), ""
		if s.inClear(s.Model.Display) {
			name = s.show(s.Model.Display, e.Target, stored)
		}
		for _, f := range s.Model.Fields {
			if v := changes[f.Name]; s.inClear(f) && v != nil && v != e.Target[f.Name] {
				t.Rows = append(t.Rows, []string{fmt.Sprint(e.place()), name, f.Label(), s.show(f, e.Target, stored), s.show(f, changes, &e)})
			}
		}
	}
	if len(t.Rows) == 0 {
		return nil
	}
	return t
}
