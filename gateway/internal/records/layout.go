package records

import (
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// These bound the work for a layout that no page made. No model reaches them.
const (
	maxLayoutBytes = 128 << 10
	maxShownFields = 200
)

// A layout is the fields that a form was shown with. The form sends it back, as
// its module or the person's groups may change while it is open. It says only
// how to read what was sent: the model decides what is written.
type layout struct{ Fields, Lines []Field }

// Layout is the value of the form element "layout".
func (f *Form) Layout() string { return f.layout().encode() }

func (f *Form) layout() layout {
	outline := func(fields []*Field) (all []Field) {
		for _, f := range fields {
			all = append(all, Field{Closed: f.Closed, Field: recordapi.Field{
				Name: f.Name, Label: f.Label, Kind: f.Kind, Visibility: f.Visibility, To: f.To, Options: f.Options, Percent: f.Percent,
			}})
		}
		return all
	}
	return layout{outline(f.Model.Writable()), outline(f.LineFields)}
}

func (l layout) encode() string {
	encoded, _ := json.Marshal(l) // it always encodes
	return string(encoded)
}

var inputName = regexp.MustCompile(`^(?:name\.)?(f|lines\.\d+)\.(\w+)$`)

// sentLayout takes a form that names no layout to have the present one. Inputs
// beyond its layout count as text, so that none goes unread.
func sentLayout(sent url.Values, now layout) (l layout) {
	if text := sent.Get("layout"); len(text) > maxLayoutBytes || json.Unmarshal([]byte(text), &l) != nil {
		l = layout{slices.Clone(now.Fields), slices.Clone(now.Lines)}
	}
	for _, key := range slices.Sorted(maps.Keys(sent)) {
		match, fields := inputName.FindStringSubmatch(key), &l.Lines
		if match == nil {
			continue
		}
		if match[1] == "f" {
			fields = &l.Fields
		}
		if name := match[2]; len(*fields) < maxShownFields && !slices.ContainsFunc(*fields, func(f Field) bool { return f.Name == name }) {
			*fields = append(*fields, Field{Field: recordapi.Field{Name: name, Label: optionLabel(name), Kind: recordapi.Text}})
		}
	}
	return layout{l.Fields[:min(len(l.Fields), maxShownFields)], l.Lines[:min(len(l.Lines), maxShownFields)]}
}

// among reports whether one of fields takes the same input as f, with the same meaning.
func (f *Field) among(fields []Field) bool {
	return slices.ContainsFunc(fields, func(other Field) bool {
		return other.Name == f.Name && other.Kind == f.Kind && other.Percent == f.Percent && other.To == f.To &&
			other.Secret() == f.Secret() && other.Closed == f.Closed
	})
}
