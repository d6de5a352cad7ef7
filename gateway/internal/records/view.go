package records

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// Each list of referrers costs a call, so a view bounds them.
const (
	maxRelated  = 8
	relatedRows = 5
)

// A View is one record, with what can be done to it.
type View struct {
	Row
	Model            *Model
	Version          string
	Frozen           bool
	Created, Updated time.Time
	Actions          []Action

	// Lines is nil for a model without any.
	Lines   *Table
	Related []Related

	// A Deleted record has no Cells, and only the Actions that erase.
	Deleted bool
	History History

	id     string
	stored stored
}

// Related are the newest records that refer to another by one field.
type Related struct {
	Table
	Model *Model
	By    *Field

	// More is the address of all of them, if there are more.
	More string
}

// View reads a record and its lines, and for AddHistory the entries below a version,
// or for 0 the newest.
func (cl *Client) View(ctx context.Context, m *Model, id string, below int) (*View, error) {
	s, err := cl.get(ctx, m, arguments{"id": id, "history": true, "history_before": below})
	if err != nil {
		return nil, err
	}
	if s.Deleted {
		return deletedView(m, id, s), nil
	}
	t, err := cl.table(ctx, m, m.Fields, []record{s.Value})
	if err != nil {
		return nil, err
	}
	v := &View{Row: t.Rows[0], Model: m, Version: s.Value.text("version"), Frozen: s.Frozen, id: id, stored: s}
	// The commands write both in this layout.
	v.Created, _ = time.Parse(time.RFC3339, s.Value.text("created_at"))
	v.Updated, _ = time.Parse(time.RFC3339, s.Value.text("updated_at"))
	for _, a := range m.Actions {
		// A move stays on offer where a rule bars it, as its refusal says what is missing.
		if slices.Contains(a.From, s.Value.text(a.Field)) || a.Field == "" && !slices.Contains(s.Barred, a.Name) {
			v.Actions = append(v.Actions, a)
		}
	}
	if lines := cl.Model(m.Lines); lines != nil {
		t, err = cl.table(ctx, lines, lines.where(func(f *Field) bool { return !f.Secret() && f.Name != lines.Parent }), s.Value.lines())
		v.Lines = &t
	}
	return v, err
}

func deletedView(m *Model, id string, s stored) *View {
	last := record{"id": id}
	v := &View{Model: m, Deleted: true, id: id, stored: s}
	if len(s.History) > 0 && !s.History[0].Erased {
		v.Version = strconv.FormatInt(s.History[0].Version, 10)
		v.Actions = slices.DeleteFunc(slices.Clone(m.Actions), func(a Action) bool { return !a.Erases })
		for _, c := range s.History[0].Changes {
			last[c.Field] = c.Before
		}
	}
	v.Row = Row{Name: m.name(last), Link: m.Path() + "/" + id}
	return v
}

// AddRelated adds what refers to the record.
func (cl *Client) AddRelated(ctx context.Context, v *View) error {
	var all []Related
	for _, module := range cl.Modules {
		for _, m := range module.Models {
			for _, f := range m.where(func(f *Field) bool { return f.To == v.Model.Name && !f.Secret() && m.Parent == "" }) {
				all = append(all, Related{Model: m, By: f})
			}
		}
	}
	for _, r := range all[:min(len(all), maxRelated)] {
		found, err := cl.find(ctx, r.Model, arguments{"filter": []filter{{r.By.Name, "eq", v.id}}, "order": orderBy("id", "desc"), "limit": relatedRows + 1})
		if err != nil {
			return err
		}
		if len(found) > relatedRows {
			found, r.More = found[:relatedRows], r.Model.Path()+"?"+url.Values{"by." + r.By.Name: {v.id}}.Encode()
		}
		if r.Table, err = cl.table(ctx, r.Model, r.Model.columns(r.By.Name), found); err != nil {
			return err
		}
		if len(found) > 0 {
			v.Related = append(v.Related, r)
		}
	}
	return nil
}
