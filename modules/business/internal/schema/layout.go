package schema

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

const layoutSetting = "business/layout"

// A layout describes every table, those of uninstalled modules too. It is kept
// apart from the manifests, because a kept manifest need not load beside later
// versions of its dependencies.
type layout struct {
	Tables []*table

	// Serial numbers the tables, columns and changes. Indexes are named by these
	// numbers, which survive a rename and never repeat.
	Serial int
}

type table struct {
	Name, Owner string
	Columns     []*column

	ReadGroup, WriteGroup string

	// Held names the commands that are declared to need approval.
	Held []string
}

// A column is a declared field as it was last installed.
type column struct {
	Name, Owner string
	Serial      int

	Kind    model.Kind
	To      string // the model of a ref
	Parent  bool
	Options []string

	Class                       model.Class
	Group                       string
	Personal, Lookup, Untrusted bool
	Required, HasDefault        bool
	Computed                    string

	// Indexes names those that exist.
	Indexes []string

	Rewrites []model.Rewrite `json:",omitempty"`
}

// Annotate adds to a set that was just loaded how the store keeps its models.
func Annotate(ctx context.Context, s *store.Store, set *model.Set) error {
	l, err := parseLayout(s.Setting(ctx, layoutSetting))
	if err != nil {
		return err
	}
	set.Serial = l.Serial
	for _, t := range l.Tables {
		m := set.Model(t.Name)
		if m == nil {
			continue
		}
		for _, col := range t.Columns {
			f := m.Field(col.Name)
			if f == nil {
				f = &model.Field{Name: col.Name, Model: m, Kind: col.Kind, Class: model.Secret}
				m.Kept = append(m.Kept, f)
			}
			f.Serial, f.Rewrites = col.Serial, col.Rewrites
		}
	}
	return nil
}

func parseLayout(text []byte, err error) (*layout, error) {
	l := new(layout)
	if errors.Is(err, store.ErrNotFound) {
		return l, nil
	} else if err != nil {
		return nil, err
	}
	return l, json.Unmarshal(text, l)
}

func (l *layout) write(ctx context.Context, tx *store.Tx) error {
	text, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return tx.SetSetting(ctx, layoutSetting, text)
}

func (l *layout) next() int {
	l.Serial++
	return l.Serial
}

// noteRewrite lets an undo treat the values that it restores as a migration treated the others.
func (l *layout) noteRewrite(col *column, from, to string) {
	col.Rewrites = append(col.Rewrites, model.Rewrite{Serial: l.next(), From: from, To: to})
}

func (l *layout) table(name string) *table {
	if i := slices.IndexFunc(l.Tables, func(t *table) bool { return t.Name == name }); i >= 0 {
		return l.Tables[i]
	}
	return nil
}

func (t *table) column(name string) *column {
	if i := slices.IndexFunc(t.Columns, func(c *column) bool { return c.Name == name }); i >= 0 {
		return t.Columns[i]
	}
	return nil
}

func (t *table) quoted() string { return (&model.Model{Name: t.Name}).Table() }

// describe makes the table say what m declares, but for its fields.
func (t *table) describe(m *model.Model) {
	t.ReadGroup, t.WriteGroup, t.Held = m.ReadGroup, m.WriteGroup, nil
	if m.CreateApproval {
		t.Held = append(t.Held, "create")
	}
	for _, a := range m.Actions {
		if a.Approval {
			t.Held = append(t.Held, a.Name)
		}
	}
}

// field has enough of the column to spell its names.
func (c *column) field() *model.Field { return &model.Field{Name: c.Name, Kind: c.Kind} }

// describe makes the column say what f declares.
func (c *column) describe(f *model.Field) {
	*c = column{
		Name: f.Name, Owner: f.Module.ID, Serial: c.Serial, Indexes: c.Indexes, Rewrites: c.Rewrites,
		Kind: f.Kind, Parent: f == f.Model.Parent, Options: f.Options,
		Class: f.Class, Group: f.Group, Personal: f.Personal, Lookup: f.Lookup, Untrusted: f.Untrusted,
		Required: (f.Required || f == f.Model.Parent) && f.Kind != model.Sequence, HasDefault: f.Default != nil,
	}
	if f.To != nil {
		c.To = f.To.Name
	}
	if f.Computed != nil {
		c.Computed = f.Computed.Source
	}
}

// shape is the column's type, in words.
func (c *column) shape() string {
	switch {
	case c.Parent:
		return "the parent ref to " + c.To
	case c.To != "":
		return "a ref to " + c.To
	}
	return string(c.Kind)
}
