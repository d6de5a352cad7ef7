package records

import (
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

// A List is one page of a model's records. Its query has q, in=all, by.FIELD,
// sort, dir=desc and page.
type List struct {
	Table
	Model *Model

	// Name heads the first column. Its Field is nil if records have no name.
	Name Column

	Text    string
	Selects []Select
	Refs    []Cell

	// ByStart says that Text was matched only with the start of each name.
	ByStart, Narrowed bool

	// First and Last count the rows shown from 1.
	First, Last    int
	Previous, Next string

	query url.Values
	large bool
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
func (l *List) Link(changes ...string) string { return l.Model.Path() + l.encode(changes...) }

// ExportLink is the address of all pages as CSV.
func (l *List) ExportLink() string { return l.Model.Path() + "/export" + l.encode() }

// Param is a value of the query.
func (l *List) Param(name string) string { return l.query.Get(name) }

func (l *List) encode(changes ...string) string {
	query := maps.Clone(l.query)
	query.Del("page")
	for pair := range slices.Chunk(changes, 2) {
		query.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return "?" + query.Encode()
}

// readQuery reads which records a query asks for.
func (cl *Client) readQuery(ctx context.Context, m *Model, query url.Values) (*List, arguments, []filter, error) {
	beyond, err := cl.find(ctx, m, arguments{"offset": largeTable, "limit": 1})
	l := &List{Model: m, Text: strings.TrimSpace(query.Get("q")), query: query, large: len(beyond) > 0}
	args, filters := arguments{}, []filter{}
	for _, f := range m.readable() {
		value := query.Get("by." + f.Name)
		if f.Kind == recordapi.Select {
			l.Selects = append(l.Selects, Select{f, f.choices(value)})
		}
		if value != "" && (f.Kind == recordapi.Select || f.Kind == recordapi.Ref) {
			filters = append(filters, filter{f.Name, "eq", value})
		}
	}
	l.Narrowed = len(filters) > 0 || l.Text != ""
	switch {
	case l.Text == "":
	case l.large && m.named() && query.Get("in") != "all":
		l.ByStart, filters = true, append(filters, filter{m.Display, "starts_with", l.Text})
	default:
		args["text"] = l.Text
	}
	return l, args, filters, err
}

// Searchable reports whether the model has any text to look in.
func (l *List) Searchable() bool { return slices.ContainsFunc(l.Model.readable(), (*Field).textual) }

// List reads one page.
func (cl *Client) List(ctx context.Context, m *Model, query url.Values) (*List, error) {
	l, args, filters, err := cl.readQuery(ctx, m, query)
	if err != nil {
		return nil, err
	}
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
	l.Name = l.column(m.field(m.Display))
	for i, c := range l.Columns {
		l.Columns[i] = l.column(c.Field)
	}
	return l, cl.nameRefs(ctx, l)
}

// nameRefs tells which records the list is narrowed to the referrers of.
func (cl *Client) nameRefs(ctx context.Context, l *List) error {
	refs := l.Model.where(func(f *Field) bool { return f.Kind == recordapi.Ref && l.Param("by."+f.Name) != "" })
	asked := record{}
	for _, f := range refs {
		asked[f.Name] = l.Param("by." + f.Name)
	}
	t, err := cl.table(ctx, l.Model, refs, []record{asked})
	l.Refs = t.Rows[0].Cells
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
