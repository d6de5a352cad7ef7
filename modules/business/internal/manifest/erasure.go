package manifest

import (
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/expr"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// readErasures comes after the actions, as a rule's `set` can make one of them erase.
func (ml *moduleLoader) readErasures() {
	for _, t := range ml.root.tables("erasure") {
		e, ok := ml.readErasure(t)
		if !ok {
			continue
		}
		if e.Of.Erasures = append(e.Of.Erasures, e); e.Model != e.Of {
			e.Model.Erasures = append(e.Model.Erasures, e)
		}
	}
	for _, a := range ml.compiled {
		markErasure(a)
	}
}

func (ml *moduleLoader) readErasure(t *table) (e model.Erasure, ok bool) {
	t.allow("model", "via", "of", "match", "when", "set", "keep")
	if e.Model = ml.model(t, "model"); e.Model == nil {
		return e, false
	}
	switch {
	case t.has("via") == t.has("match"):
		t.fail("", "an erasure needs either `via`, a ref field, or `match`, the fields that hold a copy")
	case t.has("via"):
		ml.readVia(t, &e)
	default:
		ml.readMatch(t, &e)
	}
	if when := ml.compile(t, "when", expr.Scope{Model: e.Model}, nil); when != nil {
		if e.When = when.Expr; when.Lines {
			t.fail("when", "`when` can't read lines, as it is also asked of deleted records; read a computed field")
		}
		checkEffectConditions(t, "when", when.Reads()...)
	}
	set := t.table("set")
	if e.Keep = t.shownText("keep"); (e.Keep == "") == (len(set.values) == 0) {
		t.fail("", "an erasure needs either `set`, the fields to erase, or `keep`, the reason why the records stay")
	}
	e.Set = ml.readAssignments(set, expr.Scope{Model: e.Model}, e.Model)
	for _, a := range e.Set {
		ml.checkBlank(set, a)
	}
	return e, len(e.Links) > 0
}

func (ml *moduleLoader) readVia(t *table, e *model.Erasure) {
	t.forbid("goes only with `match`, as a ref says what it points to", "of")
	via := e.Model.Field(model.ID)
	if e.Of = e.Model; t.text("via") != model.ID {
		if via = ml.namedField(t, "via", e.Model, model.Ref); via == nil || via.To == nil {
			return
		}
		e.Of = via.To
	}
	e.Links = []model.Link{{Field: via, Source: e.Of.Field(model.ID)}}
}

func (ml *moduleLoader) readMatch(t *table, e *model.Erasure) {
	if e.Of = ml.model(t, "of"); e.Of == nil {
		return
	}
	match := t.table("match")
	if len(match.values) == 0 {
		t.fail("match", "`match` needs a field, as in { contact_email = \"email\" }")
	}
	unfit := func(f *model.Field) bool {
		return f.Kind != model.Text || f.Class == model.Secret || slices.Contains(f.Model.System, f)
	}
	for _, name := range match.names() {
		link := model.Link{Field: ml.field(match, name, e.Model, name), Source: ml.namedField(match, name, e.Of)}
		switch {
		case link.Field == nil || link.Source == nil:
		case unfit(link.Field) || unfit(link.Source):
			match.fail(name, "`match` compares declared text fields that are not secret; follow a ref with `via`")
		default:
			e.Links = append(e.Links, link)
		}
	}
}

// checkBlank refuses a value that could hold the person, or that a record might not take.
// Nothing about one record may stand in the way of an erase.
func (ml *moduleLoader) checkBlank(t *table, a model.Assignment) {
	f := a.Field
	if f.Module != ml.module {
		t.fail(f.Name, "only the module `%s` says how `%s` is erased", f.Module.ID, f.Name)
		return
	}
	if !a.ReadsOnlyID() {
		t.fail(f.Name, "the value of an erased field may read only `id`, as in null, '(erased)' or 'gone ' + id")
		return
	}
	v, err := a.Value.Eval(model.Env{Record: model.Record{model.ID: "00000000000000000000000000"}})
	if err == nil {
		v, err = f.Parse(v)
	}
	switch {
	case err != nil:
		t.fail(f.Name, "the value for `%s` %v", f.Name, err)
	case v == nil && (f.Required || f == f.Model.Parent):
		t.fail(f.Name, "`%s` is required, so it can't be emptied; give it a value such as '(erased)'", f.Name)
	case v != nil && f.Unique && len(a.Value.Reads()) == 0:
		t.fail(f.Name, "`%s` is unique, so give it null or a value such as 'gone ' + id", f.Name)
	}
}
