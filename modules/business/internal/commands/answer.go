package commands

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/query"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

// An answer is the JSON of a result as it is written. Every value of a record
// goes through its value method, which marks what is personal or untrusted.
type answer struct {
	caller tool.Caller
	tool.Result
	denied []string
	err    error

	// sent has the arguments of a write. Their echo tells the caller nothing new.
	sent map[string]any

	// auditID is set for a write, as a person undoes it by that.
	auditID string

	// names go beside the values of their refs.
	names refNames
}

// newAnswer stops where `value` begins.
func newAnswer(c tool.Caller) *answer {
	return &answer{caller: c, denied: []string{}, Result: tool.Result{JSON: []byte(`{"status":"ok","value":`)}}
}

func (a *answer) finish() (tool.Result, error) {
	a.member("denied", a.denied)
	if a.auditID != "" {
		a.member("auditId", a.auditID)
	}
	a.put('}')
	return a.Result, a.err
}

func (a *answer) put(delimiter byte) { a.JSON = append(a.JSON, delimiter) }

// next separates an item from the one before it.
func (a *answer) next() {
	if last := a.JSON[len(a.JSON)-1]; last != '{' && last != '[' {
		a.put(',')
	}
}

func (a *answer) key(name string) {
	a.next()
	a.encode(name)
	a.put(':')
}

func (a *answer) member(name string, v any) {
	a.key(name)
	a.encode(v)
}

func (a *answer) encode(v any) {
	var err error
	if text, isText := v.(string); isText {
		a.JSON, err = jsontext.AppendQuote(a.JSON, text)
	} else {
		var encoded []byte
		encoded, err = json.Marshal(v)
		a.JSON = append(a.JSON, encoded...)
	}
	a.err = errors.Join(a.err, err)
}

func (a *answer) value(name string, f *model.Field, v any) {
	a.key(name)
	start := len(a.JSON)
	a.encode(v)
	if v == nil {
		return
	}
	if f.Personal {
		a.Personal = append(a.Personal, tool.Span{Start: start, End: len(a.JSON), Field: f.Name, Lookup: f.Lookup})
	}
	if f.Untrusted && a.Untrusted == "" && v != a.sent[f.Name] {
		a.Untrusted = f.Model.Name + "." + f.Name
	}
}

// shown lists the fields that the caller gets. It names the others as denied
// whether or not they have a value, which would be a fact about them.
func (a *answer) shown(m *model.Model) []*model.Field {
	for _, f := range rights.FieldsWith(a.caller, m, recordapi.Withheld) {
		if name := m.Name + "." + f.Name; !slices.Contains(a.denied, name) {
			a.denied = append(a.denied, name)
		}
	}
	return rights.FieldsWith(a.caller, m, recordapi.Unmasked, recordapi.Masked)
}

func (a *answer) values(fields []*model.Field, r model.Record) {
	for _, f := range fields {
		a.namedValue(f.Name, f, r[f.Name])
	}
}

func (a *answer) namedValue(key string, f *model.Field, v any) {
	a.value(key, f, v)
	if names, wanted := a.names[f]; wanted {
		a.value(key+nameSuffix, f.To.Display, names[v])
	}
}

func (a *answer) records(m *model.Model, records []model.Record) {
	fields := a.shown(m)
	a.JSON = slices.Grow(a.JSON, textBytes(fields, records))
	a.put('[')
	for _, r := range records {
		a.next()
		a.put('{')
		a.values(fields, r)
		a.put('}')
	}
	a.put(']')
}

// textBytes is room for records with long texts, whose answer would else be copied again
// and again as it grows. It is 0 for a model that has none.
func textBytes(fields []*model.Field, records []model.Record) (size int) {
	if !slices.ContainsFunc(fields, func(f *model.Field) bool { return f.Kind == model.Longtext }) {
		return 0
	}
	for _, r := range records {
		for _, f := range fields {
			text, _ := r[f.Name].(string)
			size += len(f.Name) + query.QuotedSize(text) + 24 // punctuation, or a number
		}
	}
	return size
}

func (a *answer) row(m *model.Model, row record.Row) {
	a.put('{')
	a.values(a.shown(m), row.Values)
	switch {
	case m.Lines == nil:
	case rights.CanRead(a.caller, m) && rights.CanRead(a.caller, m.Lines):
		a.key(rights.Lines)
		a.records(m.Lines, row.Lines)
	default:
		a.denied = append(a.denied, m.Name+"."+rights.Lines)
	}
	a.put('}')
}

// groups writes each as {"key":{PATH:…},"count":…,"OP_PATH":…}.
func (a *answer) groups(by query.Grouping, totals query.Totals) {
	a.put('[')
	for _, g := range totals.Groups {
		a.next()
		a.put('{')
		a.key("key")
		a.put('{')
		for i, k := range by.By {
			a.namedValue(k.Path.String(), k.Path.Field(), g.Key[i])
		}
		a.put('}')
		if totals.Mixed {
			a.currency(by, g)
		}
		for i, m := range by.Measures {
			if m.Op != query.CountOf {
				a.value(m.Name(), m.Path.Field(), g.Measures[i])
			} else {
				a.member(m.Name(), g.Measures[i])
			}
		}
		a.put('}')
	}
	a.put(']')
}

// currency writes that of a group's amounts, if it has any.
func (a *answer) currency(by query.Grouping, g query.Group) {
	switch amount, _ := by.FirstAmount(); {
	case g.Currency == "":
	case amount.Currency() == nil:
		a.member("currency", g.Currency)
	default:
		a.value("currency", amount.Currency().Field(), g.Currency)
	}
}
