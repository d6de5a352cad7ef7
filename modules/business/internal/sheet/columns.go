package sheet

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// maxListed bounds the columns that one message names.
const maxListed = 30

// These match the key of a header that says how its column is meant.
var (
	minorHeader      = regexp.MustCompile(`(minor|minorunits|cents|pence)$`)
	basisHeader      = regexp.MustCompile(`bps?$|basispoint`)
	familyNameHeader = regexp.MustCompile(`(last|sur|family)name|nachname|familienname|achternaam|apellido|cognome|nomdefamille`)
)

// A column is a header, and the field that it fills, if any.
type column struct {
	index, number int
	header        string
	field         *model.Field

	// minor says that money is in minor units, and basis that a rate is in basis points.
	// code says that the field holds the currency of another.
	minor, basis, code bool

	// signs has the first one met for each currency.
	signs map[string]string
}

func (c *column) problem(err error) tool.Problem {
	return tool.Problem{Field: c.field.Name, Message: fmt.Sprintf("%v (%s)", err, c)}
}

func (c *column) String() string { return fmt.Sprintf("column %d, %.40q", c.number, c.header) }

// Binding is the type that the exported business.Report names.
type Binding recordapi.Binding

// Bindings tells how the header was understood.
func (r *Reader) Bindings() []recordapi.Binding {
	all := make([]recordapi.Binding, len(r.columns))
	for i, c := range r.columns {
		if all[i].Header = c.header; c.field != nil {
			all[i].Field = c.field.Name
		}
	}
	return all
}

// names finds the field for a header.
type names struct {
	// mapped has the caller's headers, with "" for a column that is left out.
	own, mapped csvfile.Names

	// ordered, unless it is empty, has each column's field in place of those.
	ordered []string

	fields map[string]*model.Field
	list   string
}

func newNames(o Options) (*names, error) {
	n := &names{mapped: csvfile.Names{}, fields: map[string]*model.Field{}}
	var described []recordapi.Field
	var list []string
	for _, f := range o.Fields {
		n.fields[f.Name], list = f, append(list, f.Name)
		described = append(described, recordapi.Field{Name: f.Name, Kind: f.Kind, Percent: f.Percent()})
	}
	n.own, n.list = csvfile.FieldNames(described), strings.Join(list, ", ")

	for i, target := range o.ColumnFields {
		name, err := n.resolve(fmt.Sprint(i+1), target)
		if err != nil {
			return nil, err
		}
		n.ordered = append(n.ordered, name)
	}
	headers := slices.Sorted(maps.Keys(o.Columns))
	for _, header := range headers {
		name, err := n.resolve(fmt.Sprintf("%.40q", header), o.Columns[header])
		if err != nil {
			return nil, err
		}
		n.mapped[header] = name
	}
	for _, header := range headers {
		key := csvfile.Key(header)
		if _, taken := n.mapped[key]; !taken && key != "" {
			n.mapped[key] = n.mapped[header]
		}
	}
	return n, nil
}

// resolve gives the name of the field to which the caller maps a column, or "".
func (n *names) resolve(column, target string) (string, error) {
	name, ok := n.own.Find(target)
	if !ok && target != "" {
		return "", &Error{Message: fmt.Sprintf("column %s is mapped to %.40q, which is no field that can be filled. The fields are %s", column, target, n.list)}
	}
	return name, nil
}

func (n *names) knows(header string) bool { return n.mapped.Has(header) || n.own.Has(header) }

// lookUp gives nil and true for a column that the caller leaves out.
func (n *names) lookUp(index int, header string) (*model.Field, bool) {
	if len(n.ordered) > 0 {
		return n.fields[n.ordered[index]], true
	}
	name, ok := n.mapped.Find(header)
	if !ok {
		name, ok = n.own.Find(header)
	}
	return n.fields[name], ok
}

// givesWay reports whether a header such as Party stands beside one such as party_id, which fills the field.
func (n *names) givesWay(header string, f *model.Field, headers []string) bool {
	if f == nil || f.Kind != model.Ref && !f.Percent() || len(n.ordered) > 0 || n.mapped.Has(header) || csvfile.Key(header) == csvfile.Key(f.Name) {
		return false
	}
	return slices.ContainsFunc(headers, func(other string) bool {
		g, _ := n.lookUp(0, other)
		return g == f && (n.mapped.Has(other) || csvfile.Key(other) == csvfile.Key(f.Name))
	})
}

// bind gives each header its field, and names every header that is at fault.
func (r *Reader) bind(known *names) error {
	headers := r.File.Header.Headers()
	if n := len(known.ordered); n > 0 && n != len(headers) {
		return &Error{Place: r.File.Header.Place, Message: fmt.Sprintf("the header has %d columns, but fields are given for %d", len(headers), n)}
	}
	var faults, unknown []string
	r.columns = make([]column, len(headers))
	for i, header := range headers {
		f, ok := known.lookUp(i, header)
		if known.givesWay(header, f, headers) {
			f, ok = nil, false
		}
		c := &r.columns[i]
		key := csvfile.Key(header)
		*c = column{index: i, number: r.File.ColumnNumber(i), header: header, field: f, minor: minorHeader.MatchString(key), basis: basisHeader.MatchString(key)}
		c.code = slices.ContainsFunc(r.options.Fields, func(money *model.Field) bool { return slices.Contains(money.Currency, f) && f.Kind == model.Text })
		switch at := slices.IndexFunc(r.sources, func(columns []*column) bool { return columns[0].field == f }); {
		case !ok && (header != "" || r.options.IgnoreUnknown):
			unknown = append(unknown, c.String())
		case f == nil:
		case at < 0:
			r.sources = append(r.sources, []*column{c})
		default:
			if wayOut := known.whyNotJoined(r.sources[at], c); wayOut != "" {
				faults = append(faults, fmt.Sprintf("%s and %s both fill %s: %s", r.sources[at][0], c, f.Name, wayOut))
			}
			r.sources[at] = append(r.sources[at], c)
		}
	}
	for _, header := range slices.Sorted(maps.Keys(r.options.Columns)) {
		if !slices.ContainsFunc(headers, func(h string) bool { return csvfile.Key(h) == csvfile.Key(header) }) {
			faults = append(faults, fmt.Sprintf("the header has no column %.40q to map: check its spelling", header))
		}
	}
	faults = firstFew(faults)
	switch list := strings.Join(firstFew(unknown), "; "); {
	case list == "":
	case r.options.IgnoreUnknown:
		r.Notes = append(r.Notes, "Left out: "+list+".")
	default:
		faults = append(faults, fmt.Sprintf("no field that can be filled matches %s. The fields are %s. Rename each, or %s", list, known.list, r.options.Advice.Columns))
	}
	if len(faults) > 0 {
		return &Error{Place: r.File.Header.Place, Message: strings.Join(faults, "; ")}
	}
	r.settleSources()
	return nil
}

// whyNotJoined gives the way out, unless the caller has asked for c to be joined with the earlier columns.
func (n *names) whyNotJoined(earlier []*column, c *column) string {
	repeats := func(other *column) bool { return csvfile.Key(other.header) == csvfile.Key(c.header) }
	switch {
	case c.field.Kind != model.Text && c.field.Kind != model.Longtext:
		return "remove or rename one, as only text can be joined"
	case len(n.ordered) > 0:
		return ""
	case slices.ContainsFunc(earlier, repeats):
		return "remove or rename one"
	case !n.mapped.Has(earlier[0].header) || !n.mapped.Has(c.header):
		return "remove or rename one, or map both to join them"
	}
	return ""
}

// settleSources orders the columns that are joined, and notes how columns are read.
func (r *Reader) settleSources() {
	// Without the caller's order it is the file's, but that a family name comes last.
	rank := func(c *column) int {
		key := csvfile.Key(c.header)
		if i := slices.IndexFunc(r.options.ColumnOrder, func(h string) bool { return csvfile.Key(h) == key }); i >= 0 {
			return i
		} else if familyNameHeader.MatchString(key) {
			return len(r.options.ColumnOrder) + 1
		}
		return len(r.options.ColumnOrder)
	}
	for _, columns := range r.sources {
		slices.SortStableFunc(columns, func(a, b *column) int { return rank(a) - rank(b) })
		var parts []string
		for _, c := range columns {
			parts = append(parts, c.String())
		}
		switch c := columns[0]; {
		case len(columns) > 1:
			r.Notes = append(r.Notes, fmt.Sprintf("Joined into %s, in this order: %s.", c.field.Name, strings.Join(firstFew(parts), "; ")))
		case c.field.Percent() && !c.basis:
			r.Notes = append(r.Notes, fmt.Sprintf("Read as percentages, not as basis points: %s.", c))
		}
	}
}

func firstFew(items []string) []string {
	if more := len(items) - maxListed; more > 0 {
		return append(items[:maxListed], fmt.Sprintf("and %d more", more))
	}
	return items
}
