package manifest

import (
	"cmp"

	"github.com/gatehouse/gatehouse/modules/business/internal/expr"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

func (ml *moduleLoader) declareModels() {
	for i, t := range ml.root.tables("model") {
		if i == maxModels {
			t.fail("", "a module has at most %d models; split it", maxModels)
			return
		}
		t.allow("name", "description", "read_group", "write_group", "single", "display", "frozen", "field", "action", "assert", "on_create")
		t.require("field")
		m := &model.Model{
			Name: t.name("name", reservedModels), Description: t.shownText("description"), Module: ml.module, Line: t.at.Line, Revision: ml.set.Revision,
			Set: ml.set, Single: t.flag("single"),
			ReadGroup: ml.group(t, "read_group"), WriteGroup: ml.group(t, "write_group"),
		}
		if other := ml.models[m.Name]; other != nil {
			t.fail("name", "the module `%s` already has a model `%s`; choose another name", other.Module.ID, m.Name)
			continue
		}
		if m.Name == "" {
			// A stand-in lets the rest of the model be checked.
			m.Name = "?" + t.text("name")
		}
		m.System = systemFields(m)
		ml.models[m.Name] = m
		ml.module.Models = append(ml.module.Models, m)
		ml.ownModels = append(ml.ownModels, declared[*model.Model]{t, m})
	}
}

func systemFields(m *model.Model) []*model.Field {
	field := func(name string, kind model.Kind, description string) *model.Field {
		return &model.Field{Name: name, Description: description, Model: m, Module: m.Module, Kind: kind, Class: model.None, ReadOnly: true, Line: m.Line}
	}
	return []*model.Field{
		field(model.ID, model.Text, "The record's id."),
		field(model.CreatedAt, model.Datetime, "When it was created."),
		field(model.UpdatedAt, model.Datetime, "When it was last changed."),
		field(model.Version, model.Number, "Counts its changes."),
	}
}

// linkModel reads what needs the fields of every model.
func (ml *moduleLoader) linkModel(t *table, m *model.Model) {
	if m.Parent == nil {
		t.require("read_group", "write_group")
	} else {
		// Lines are read and written with their record, so they can't be guarded apart.
		owner := m.Parent.To
		m.ReadGroup, m.WriteGroup = cmp.Or(m.ReadGroup, owner.ReadGroup), cmp.Or(m.WriteGroup, owner.WriteGroup)
		if m.ReadGroup != owner.ReadGroup || m.WriteGroup != owner.WriteGroup {
			t.fail("", "lines have the groups of `%s`; leave out `read_group` and `write_group`", owner.Name)
		}
	}
	if m.Display = ml.namedField(t, "display", m); m.Display == nil {
		m.Display = defaultDisplay(m)
	} else if m.Display.Class == model.Secret {
		t.fail("display", "`%s` is secret, so it can't name a record; choose another field", m.Display.Name)
	}
	checkSingle(t, m)
	if m.Parent == nil {
		checkSize(t, m)
	}
}

func defaultDisplay(m *model.Model) *model.Field {
	for _, f := range m.Fields {
		if (f.Kind == model.Text || f.Kind == model.Sequence) && !f.Class.Withheld() && f.Group == "" {
			return f
		}
	}
	return nil
}

func (ml *moduleLoader) compileModel(t *table, m *model.Model) {
	m.Frozen = ml.condition(t, "frozen", expr.Scope{Model: m})
	m.Asserts = ml.readAsserts(t, expr.Scope{Model: m})

	ml.readOnCreate(t.table("on_create"), m)
}

func (ml *moduleLoader) readOnCreate(t *table, m *model.Model) {
	t.allow("approval", "assert", "set", "effect")
	if t.flag("approval") && m.Parent != nil {
		t.fail("approval", "lines are created with their record; ask for approval on `%s`", m.Parent.To.Name)
	}
	m.CreateApproval = m.CreateApproval || t.flag("approval")
	ml.readRules(t, expr.Scope{Model: m}, &m.OnCreate)
}
