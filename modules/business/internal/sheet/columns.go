package sheet

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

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

	sum int64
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

// key is a name without its case, spaces and punctuation.
func key(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// names finds the field for a header.
type names struct {
	// fields has each name and each key. mapped has the caller's headers and
	// their keys, with nil for a column that is left out.
	fields, mapped map[string]*model.Field
	list           string
}

func newNames(o Options) (*names, error) {
	n := &names{fields: map[string]*model.Field{}, mapped: map[string]*model.Field{}}
	var list []string
	for _, f := range o.Fields {
		if f.Kind == model.Money {
			major := key(strings.TrimSuffix(f.Name, "_minor"))
			n.fields[major], n.fields[major+"minor"] = f, f
		}
		if f.Kind == model.Number {
			n.fields[key(f.Label())] = f
		}
		list = append(list, f.Name)
	}
	// A field's own name goes before another's spelling.
	for _, f := range o.Fields {
		n.fields[key(f.Name)] = f
	}
	for _, f := range o.Fields {
		n.fields[f.Name] = f
	}
	n.list = strings.Join(list, ", ")

	headers := slices.Sorted(maps.Keys(o.Columns))
	for _, header := range headers {
		f, ok := find(n.fields, o.Columns[header])
		if !ok && o.Columns[header] != "" {
			return nil, &Error{Message: fmt.Sprintf("column %.40q is mapped to %.40q, which is no field that can be filled. The fields are %s", header, o.Columns[header], n.list)}
		}
		n.mapped[header] = f
	}
	for _, header := range headers {
		if _, taken := n.mapped[key(header)]; !taken && key(header) != "" {
			n.mapped[key(header)] = n.mapped[header]
		}
	}
	return n, nil
}

func find(in map[string]*model.Field, name string) (*model.Field, bool) {
	if f, ok := in[name]; ok {
		return f, true
	}
	f, ok := in[key(name)]
	return f, ok
}

// lookUp gives nil and true for a column that the caller leaves out.
func (n *names) lookUp(header string) (*model.Field, bool) {
	if f, ok := find(n.mapped, header); ok {
		return f, true
	}
	return find(n.fields, header)
}

// count is how many different columns the cells name.
func (n *names) count(cells []string) int {
	seen := map[string]bool{}
	for _, cell := range cells {
		if _, ok := n.lookUp(cell); ok && cell != "" {
			seen[key(cell)] = true
		}
	}
	return len(seen)
}

// bind gives each header its field, and names every header that is at fault.
func (r *Reader) bind(known *names, line int) error {
	named := r.header
	for named[len(named)-1] == "" {
		named = named[:len(named)-1]
	}
	var faults, unknown []string
	taken := map[*model.Field]*column{}
	r.columns = make([]column, len(named))
	for i, header := range named {
		f, ok := known.lookUp(header)
		c := &r.columns[i]
		*c = column{number: i + 1, header: header, field: f, minor: minorHeader.MatchString(key(header))}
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
		if !slices.ContainsFunc(named, func(h string) bool { return key(h) == key(header) }) {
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
		return &Error{line, strings.Join(faults, "; ")}
	}
	return nil
}

func firstFew(items []string) []string {
	if more := len(items) - maxListed; more > 0 {
		return append(items[:maxListed], fmt.Sprintf("and %d more", more))
	}
	return items
}
