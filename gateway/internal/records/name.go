package records

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// nameSeparator stands between the parts of a name.
const nameSeparator = " · "

// name falls back on the end of the id, as for an invoice that has no number yet.
func (m *Model) name(r record) string {
	f := m.field(m.Display)
	switch {
	case f != nil && r[f.Name] != nil && m.sharesNames():
		return strings.Join(append(m.ownerNames(r), f.show(r)), nameSeparator)
	case f != nil && r[f.Name] != nil && f.Kind != recordapi.Ref:
		return f.show(r)
	case m.Single:
		return m.Label
	default:
		return m.Label + " " + r.shortID()
	}
}

func (r record) shortID() string { return r.id()[max(len(r.id())-6, 0):] }

// sharesNames reports whether records start out with the same name, as stock does with
// its location. Each is then known by what it belongs to as well.
func (m *Model) sharesNames() bool {
	f := m.field(m.Display)
	return f != nil && f.textual() && f.Default != nil && slices.ContainsFunc(m.Fields, (*Field).isOwner)
}

func (f *Field) isOwner() bool {
	return f.Kind == recordapi.Ref && f.Required && !f.Secret() && !f.Closed
}

// ownerNames are those of a record's required refs, if it was read with names.
func (m *Model) ownerNames(r record) (names []string) {
	for _, f := range m.where((*Field).isOwner) {
		if name := r.text(f.Name + "__name"); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// withNames asks a read for all that name needs.
func (m *Model) withNames(args arguments) arguments {
	if m.sharesNames() {
		args["names"] = true
	}
	return args
}
