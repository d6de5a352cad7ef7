package sheet

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// maxListed bounds the columns that one message names.
const maxListed = 30

// minorHeader matches the key of a header whose amounts are in minor units.
var minorHeader = regexp.MustCompile(`(minor|minorunits|cents|pence)$`)

// A column is a header, and the field that it fills, if any.
type column struct {
	number int
	header string
	field  *model.Field

	// minor says that money is in minor units. currency is the first sign met.
	minor    bool
	currency string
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
		described = append(described, recordapi.Field{Name: f.Name, Label: f.Label(), Kind: f.Kind})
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

// bind gives each header its field, and names every header that is at fault.
func (r *Reader) bind(known *names) error {
	headers := r.File.Header.Headers()
	if n := len(known.ordered); n > 0 && n != len(headers) {
		return &Error{Place: r.File.Header.Place, Message: fmt.Sprintf("the header has %d columns, but fields are given for %d", len(headers), n)}
	}
	var faults, unknown []string
	taken := map[*model.Field]*column{}
	r.columns = make([]column, len(headers))
	for i, header := range headers {
		f, ok := known.lookUp(i, header)
		c := &r.columns[i]
		*c = column{number: r.File.ColumnNumber(i), header: header, field: f, minor: minorHeader.MatchString(csvfile.Key(header))}
		switch {
		case !ok && (header != "" || r.options.IgnoreUnknown):
			unknown = append(unknown, c.String())
		case taken[f] != nil:
			faults = append(faults, fmt.Sprintf("%s and %s both fill %s: remove or rename one", taken[f], c, f.Name))
		case f != nil:
			taken[f] = c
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
	return nil
}

func firstFew(items []string) []string {
	if more := len(items) - maxListed; more > 0 {
		return append(items[:maxListed], fmt.Sprintf("and %d more", more))
	}
	return items
}
