package manifest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/expr"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

const (
	maxItems    = 40
	maxColumns  = 8
	maxItemRefs = 3
)

func (ml *moduleLoader) readDocuments() {
	for _, t := range ml.root.tables("document") {
		t.allow("model", "title", "mark", "number", "sender", "recipient", "facts", "columns", "tax", "totals", "notes")
		switch m := ml.model(t, "model"); {
		case m == nil:
		case m.Document() != nil:
			t.forbid("can't be given, as `"+m.Name+"` has a document already; add only `facts` and `notes` to it",
				"title", "mark", "number", "sender", "recipient", "columns", "tax", "totals")
			ml.addToDocument(t, m)
		case m.Action(recordapi.DocumentCommand) != nil:
			t.fail("model", "`%s` has an action `%s`, which is the name of a document's tool; rename the action", m.Name, recordapi.DocumentCommand)
		default:
			m.Documents = append(m.Documents, ml.readDocument(t, m))
			ml.addToDocument(t, m)
		}
	}
	for _, extension := range ml.extensions {
		m := extension.it
		if a := m.Action(recordapi.DocumentCommand); a != nil && a.Module == ml.module && m.Document() != nil {
			extension.fail("action", "`%s` is the name of the tool for the document of `%s`; rename the action", a.Name, m.Name)
		}
	}
}

func (ml *moduleLoader) readDocument(t *table, m *model.Model) model.Document {
	t.require("title")
	text := &model.Field{Kind: model.Text}
	d := model.Document{
		Title: ml.printedExpr(t, "title", m, text), Mark: ml.printedExpr(t, "mark", m, text),
		Sender: ml.readItems(t, "sender", m, m), Recipient: ml.readItems(t, "recipient", m, m),
		Totals: labelled(ml.readItems(t, "totals", m, m)),
	}
	if t.has("number") {
		d.Number = ml.withPath(t, "number", model.Item{}, m, t.text("number"))
	}
	if m.Lines == nil {
		t.forbid("needs a model with lines", "columns", "tax")
		return d
	}
	if d.Columns = labelled(ml.readItems(t, "columns", m, m.Lines)); len(d.Columns) > maxColumns {
		t.fail("columns", "a page has room for %d columns", maxColumns)
	}
	if t.has("tax") {
		d.Tax = ml.readTax(t.table("tax"), m)
	}
	return d
}

// addToDocument reads the parts that any module may add to.
func (ml *moduleLoader) addToDocument(t *table, m *model.Model) {
	d := m.Document()
	d.Facts = append(d.Facts, labelled(ml.readItems(t, "facts", m, m))...)
	d.Notes = append(d.Notes, ml.readItems(t, "notes", m, m)...)
}

// readItems reads a list whose paths begin at start, which is m or its lines.
func (ml *moduleLoader) readItems(parent *table, key string, m, start *model.Model) (items []model.Item) {
	for _, t := range parent.tables(key) {
		t.allow("field", "text", "label", "when", "optional", "hide_zero", "bold")
		item := model.Item{
			Label: t.shownText("label"), Text: t.shownText("text"), When: ml.printedExpr(t, "when", m, nil),
			Optional: t.flag("optional"), HideZero: t.flag("hide_zero"), Bold: t.flag("bold"),
		}
		paths := t.texts("field")
		if (item.Text == "") == (len(paths) == 0) {
			t.fail("", "an item of `%s` needs either `field` or `text`", key)
		} else if item.Text != "" {
			items = append(items, item)
		}
		for _, path := range paths {
			items = append(items, ml.withPath(t, "field", item, start, path)...)
		}
	}
	if len(items) > maxItems {
		parent.fail(key, "`%s` has at most %d items", key, maxItems)
	}
	return items
}

// withPath gives the item with a path such as party_id.city, or nothing for a bad one.
func (ml *moduleLoader) withPath(t *table, key string, item model.Item, m *model.Model, path string) []model.Item {
	names := strings.Split(path, ".")
	if single := ml.models[names[0]]; single != nil && single.Single && m.Field(names[0]) == nil && len(names) > 1 {
		m, item.Single, names = single, single, names[1:]
	}
	for i, name := range names {
		f, more := ml.field(t, key, m, name), i < len(names)-1
		switch {
		case f == nil:
		case f.Class == model.Secret:
			t.fail(key, "`%s` is secret, so it can't be printed", f.Name)
		case more && (f.Kind != model.Ref || i == maxItemRefs):
			t.fail(key, "%q is no path: it may lead through at most %d refs to a field", path, maxItemRefs)
		case f.Kind == model.Ref && f.To == nil: // reported with the field
		case !more && f.Kind == model.Ref && (f.To.Display == nil || f.To.Display.Kind == model.Ref):
			t.fail(key, "a record of `%s` has no name to print; name one of its fields, as in %s.id", f.To.Name, path)
		default:
			item.Path, m = append(item.Path, f), f.To
			continue
		}
		return nil
	}
	return []model.Item{item}
}

// labelled gives each item without a label that of its field.
func labelled(items []model.Item) []model.Item {
	for i, item := range items {
		if len(item.Path) > 0 {
			items[i].Label = cmp.Or(item.Label, item.Path[len(item.Path)-1].Label())
		}
	}
	return items
}

// printedExpr compiles what shapes the document for every reader. A nil target asks for a condition.
func (ml *moduleLoader) printedExpr(t *table, key string, m *model.Model, target *model.Field) *model.Expr {
	c := ml.compile(t, key, expr.Scope{Model: m}, target)
	if c == nil {
		return nil
	}
	checkShared(t, key, m, c.Reads()...)
	return c.Expr
}

// checkShared refuses fields that some person who reads m may not read.
func checkShared(t *table, key string, m *model.Model, fields ...*model.Field) {
	for _, f := range fields {
		if f.Class == model.Secret || f.Group != "" || f.Model.Owner() != m.Owner() {
			t.fail(key, "`%s` would show what is in `%s.%s`; it may read only the fields of `%s` and its lines that are not secret and have no `group`",
				key, f.Model.Name, f.Name, m.Name)
		}
	}
}

func (ml *moduleLoader) readTax(t *table, m *model.Model) *model.TaxByRate {
	t.allow("rate", "net", "tax")
	t.require("rate", "net", "tax")
	rate := ml.namedField(t, "rate", m.Lines, model.Number, model.Decimal)
	if rate != nil {
		checkShared(t, "rate", m, rate)
	}
	overLines := func(key string) *model.Field {
		f := ml.namedField(t, key, m, model.Money)
		if f == nil {
			return nil
		}
		// One that builds on another computed field would see that field's whole value.
		beyondLines := func(read *model.Field) bool { return read.Model == m && read.Computed != nil }
		if f.Computed == nil || slices.ContainsFunc(f.Computed.Reads(), beyondLines) {
			t.fail(key, "`%s` must be computed straight from the lines, as it is worked out again for those of each rate", f.Name)
		}
		checkShared(t, key, m, f)
		return f
	}
	return &model.TaxByRate{Rate: rate, Net: overLines("net"), Tax: overLines("tax")}
}
