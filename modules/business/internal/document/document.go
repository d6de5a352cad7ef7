// Package document fills a model's document with a record's values, as far as one
// person may read them. Package pdf lays the result out.
package document

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/pdf"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

// A filler keeps the first error, after which what it gives is of no use.
type filler struct {
	person tool.Caller
	env    model.Env
	err    error

	// lacks has the groups for want of which something is left out.
	lacks map[string]bool
}

// Fill gives the document of the record in env. A Fault is the module's own error.
func Fill(person tool.Caller, m *model.Model, env model.Env) (pdf.Document, error) {
	f, d := &filler{person: person, env: env, lacks: map[string]bool{}}, m.Document()
	filled := pdf.Document{
		Title:  cmp.Or(f.text("title", d.Title), m.Label()),
		Sender: f.entries(d.Sender), Recipient: f.entries(d.Recipient), Facts: f.entries(d.Facts),
		Lines: f.table(d.Columns), Taxes: f.taxes(d.Tax), Totals: f.entries(d.Totals), Notes: f.entries(d.Notes),
	}
	for _, number := range f.entries(d.Number) {
		filled.Number = number.Text
	}
	if mark := f.text("mark", d.Mark); mark != "" {
		filled.Marks = append(filled.Marks, mark)
	}
	if len(f.lacks) > 0 {
		filled.Marks = append(filled.Marks, "Incomplete")
		filled.Notes = append(filled.Notes, pdf.Entry{
			Label: "Incomplete", Text: "What you may not read is left out. The whole document needs " + strings.Join(slices.Sorted(maps.Keys(f.lacks)), " and ") + ".",
		})
	}
	return filled, f.err
}

// A Fault says why a module's document can't be made for a record. It repeats no value.
type Fault string

func (f Fault) Error() string { return string(f) }

func (f *filler) fail(err error) { f.err = cmp.Or(f.err, err) }

func (f *filler) eval(what string, e *model.Expr, env model.Env) any {
	// An expression gives the error of a ref as it is, which may be the store's.
	var failed error
	env.Ref = func(ref *model.Field, id string) (model.Record, error) {
		target, err := f.env.Ref(ref, id)
		failed = cmp.Or(failed, err)
		return target, err
	}
	v, err := e.Eval(env)
	if err != nil && !errors.Is(err, failed) {
		err = Fault(fmt.Sprintf("its `%s` %v", what, err))
	}
	f.fail(err)
	return v
}

func (f *filler) text(what string, e *model.Expr) string {
	if e == nil {
		return ""
	}
	text, _ := f.eval(what, e, f.env).(string)
	return text
}

// admit reports whether the item applies, and the person may read every field on its path.
// It looks at no value on that path, so what is left out tells nothing about the record.
func (f *filler) admit(item model.Item) bool {
	if item.When != nil && f.eval("when", item.When, f.env) != true {
		return false
	}
	for _, field := range pathOf(item) {
		if rights.VisibilityOf(f.person, field) == recordapi.Unmasked {
			continue
		}
		if !item.Optional && rights.CanRead(f.person, field.Model) {
			f.lacks[field.Group] = true
		} else if !item.Optional {
			f.lacks[field.Model.ReadGroup] = true
		}
		return false
	}
	return true
}

func (f *filler) entries(items []model.Item) (entries []pdf.Entry) {
	for _, item := range items {
		if !f.admit(item) {
			continue
		}
		if v := f.value(item, f.env.Record); v.text != "" {
			entries = append(entries, pdf.Entry{Label: item.Label, Text: v.withCurrency(), Bold: item.Bold})
		}
	}
	return entries
}
