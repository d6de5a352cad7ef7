package records

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

const (
	pageSize = 50

	// Past largeTable records, a list keeps to what an index can answer.
	largeTable = 20_000
)

// A List is one page of a model's records. Its query has q, in=all, by.FIELD, within,
// date, from, to, sort, dir=desc and page.
type List struct {
	Table
	Model *Model

	// Name heads the first column. Its Field is nil unless one field names the records.
	Name Column

	Text    string
	Selects []Select
	Refs    []Cell
	DateRange

	// Within is the report whose records it keeps to, or nil.
	Within *recordapi.Grouping

	// ByStart says that Text was matched only with the start of each name.
	ByStart, Narrowed bool

	// Searchable is false if neither the records nor those that they refer to have text.
	Searchable bool
	Tasks      Tasks

	// First and Last count the rows shown from 1.
	First, Last    int
	Previous, Next string

	query url.Values
	large bool

	// These pick its records.
	args    arguments
	filters []any
}

// A Select narrows a list to one option of a field.
type Select struct {
	*Field
	Choices []Choice
}

// A Choice is an option of a select element, or a radio button.
type Choice struct {
	Value, Label, Detail string
	Chosen               bool
}

func (f *Field) choices(chosen string) (all []Choice) {
	for _, o := range f.Options {
		all = append(all, Choice{Value: o, Label: optionLabel(o), Chosen: o == chosen})
	}
	return all
}

// Link is the first page of this list, with the given names and values changed.
func (l *List) Link(changes ...string) string { return l.Model.Path() + l.QueryWith(changes...) }

// ExportLink is the address of all pages as CSV.
func (l *List) ExportLink() string { return l.Model.Path() + "/export" + l.QueryWith() }

// Narrowing is the part of the query that picks the records, with its question mark.
func (l *List) Narrowing() string { return l.part(true) }

// Widened is the query without its Narrowing, with its question mark.
func (l *List) Widened() string { return l.part(false) }

func (l *List) part(narrowing bool) string {
	query := maps.Clone(l.query)
	maps.DeleteFunc(query, func(name string, values []string) bool {
		return values[0] == "" || narrowing != (slices.Contains([]string{"q", "in", "within", "date", "from", "to"}, name) || strings.HasPrefix(name, "by."))
	})
	return "?" + query.Encode()
}

// Query is the whole query, encoded.
func (l *List) Query() string { return l.query.Encode() }

// Param is a value of the query.
func (l *List) Param(name string) string { return l.query.Get(name) }

// QueryWith is the query of its first page, with its question mark, and the given names and values changed.
func (l *List) QueryWith(changes ...string) string {
	query := maps.Clone(l.query)
	query.Del("page")
	for pair := range slices.Chunk(changes, 2) {
		query.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return "?" + query.Encode()
}

// readQuery reads which records a query asks for.
func (cl *Client) readQuery(ctx context.Context, m *Model, query url.Values) (*List, error) {
	beyond, err := cl.find(ctx, m, arguments{"offset": largeTable, "limit": 1})
	l := &List{Model: m, Text: strings.TrimSpace(query.Get("q")), query: query, large: len(beyond) > 0, args: arguments{}, filters: []any{}}
	for _, f := range cl.narrowing(m) {
		value := query.Get("by." + f.Name)
		if f.Kind == recordapi.Select {
			l.Selects = append(l.Selects, Select{f, f.choices(value)})
		}
		if value != "" {
			l.filters = append(l.filters, filter{f.Name, "eq", value})
		}
	}
	err = cmp.Or(err, cl.readRange(l))
	l.Narrowed = len(l.filters) > 0 || l.Text != "" || query.Get("within") != ""
	l.Searchable = slices.ContainsFunc(m.readable(), func(f *Field) bool {
		return f.textual() || cl.Model(f.To) != nil && cl.Model(f.To).named()
	})
	switch {
	case l.Text == "":
	case l.large && m.named() && query.Get("in") != "all":
		l.ByStart, l.filters = true, append(l.filters, filter{m.Display, "starts_with", l.Text})
	default:
		l.args["text"] = l.Text
	}
	return l, cmp.Or(err, l.keepWithinReport())
}

// narrowing lists the fields that a list can be narrowed by. Lines have the
// selects of their record too, such as its state.
func (cl *Client) narrowing(m *Model) []*Field {
	fields := m.where(func(f *Field) bool { return !f.Secret() && (f.Kind == recordapi.Select || f.Kind == recordapi.Ref) })
	if ref := m.field(m.Parent); ref != nil && cl.Model(ref.To) != nil {
		for _, f := range cl.Model(ref.To).readable() {
			if reached := cl.Reach(m, ref.Name+"."+f.Name); reached != nil && f.Kind == recordapi.Select {
				fields = append(fields, reached)
			}
		}
	}
	return fields
}

// Narrow is List without any rows, for Groups.
func (cl *Client) Narrow(ctx context.Context, m *Model, query url.Values) (*List, error) {
	l, err := cl.readQuery(ctx, m, query)
	if err != nil {
		return nil, err
	}
	return l, cl.nameRefs(ctx, l)
}

// List reads one page.
func (cl *Client) List(ctx context.Context, m *Model, query url.Values) (*List, error) {
	l, err := cl.Narrow(ctx, m, query)
	if err != nil {
		return nil, err
	}
	args, filters := maps.Clone(l.args), slices.Clone(l.filters)
	if f := m.field(query.Get("sort")); l.sorts(f, l.direction()) {
		args["order"] = orderBy(f.Name, l.direction())
		if f.Required && f.Kind != recordapi.Sequence { // which lets an index without empty values serve
			filters = append(filters, filter{f.Name, "is_null", false})
		}
	} else if !l.ByStart {
		args["order"] = orderBy("id", "desc")
	}
	asked, _ := strconv.ParseInt(query.Get("page"), 10, 24) // anything else is the first
	page := max(int(asked), 1)
	args["filter"], args["limit"], args["offset"] = filters, pageSize+1, (page-1)*pageSize
	found, err := cl.find(ctx, m, args)
	if err != nil {
		return nil, err
	}
	if len(found) > pageSize {
		found, l.Next = found[:pageSize], l.Link("page", strconv.Itoa(page+1))
	}
	if page > 1 {
		l.Previous = l.Link("page", strconv.Itoa(page-1))
	}
	l.First, l.Last = (page-1)*pageSize+1, (page-1)*pageSize+len(found)
	if l.Table, err = cl.table(ctx, m, m.columns(""), found); err != nil {
		return nil, err
	}
	if !m.sharesNames() {
		l.Name = l.column(m.field(m.Display))
	}
	for i, c := range l.Columns {
		l.Columns[i] = l.column(c.Field)
	}
	l.Tasks = cl.tasks(m, found)
	return l, nil
}

// nameRefs tells which records the list is narrowed to the referrers of.
func (cl *Client) nameRefs(ctx context.Context, l *List) error {
	refs := l.Model.where(func(f *Field) bool { return f.Kind == recordapi.Ref && l.Param("by."+f.Name) != "" })
	asked := record{}
	for _, f := range refs {
		asked[f.Name] = l.Param("by." + f.Name)
	}
	names, err := cl.names(ctx, refs, []record{asked})
	for _, f := range refs {
		l.Refs = append(l.Refs, cl.cell(f, asked, names))
	}
	return err
}

func (l *List) direction() string {
	if l.Param("dir") == "desc" {
		return "desc"
	}
	return "asc"
}

// sorts knows that empty values come last, which no index does when read backwards.
func (l *List) sorts(f *Field, dir string) bool {
	return f != nil && !f.Secret() && f.Kind != recordapi.Ref && (!l.large || !l.ByStart && f.Sorted && (f.Required || dir == "asc"))
}

func (l *List) column(f *Field) Column {
	c, next := Column{Field: f}, "asc"
	if !l.sorts(f, next) {
		return c
	}
	if l.Param("sort") == f.Name && l.sorts(f, l.direction()) {
		if c.Order = l.direction() + "ending"; l.direction() == "asc" && l.sorts(f, "desc") {
			next = "desc"
		}
	}
	c.Link = l.Link("sort", f.Name, "dir", next)
	return c
}
