package manifest

import (
	"cmp"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// A moduleLoader is one module while it loads.
type moduleLoader struct {
	*loader
	root    *table
	module  *model.Module
	version *semver.Version

	// dependencies has only those that were found.
	dependencies  []*model.Module
	started, done bool

	// The tables behind what the module declares, for the later passes.
	ownModels  []declared[*model.Model]
	fields     []declared[*model.Field]
	extensions []declared[*model.Model]
	inputs     []declaredInput
	uncompiled []declared[*model.Action]
	creates    []declared[*model.Model]
	thens      []declared[*model.Model]

	// compiled has the actions that the module has given rules, its own or not.
	compiled []*model.Action
}

type declared[T any] struct {
	*table
	it T
}

// add reads a file's header.
func (l *loader) add(root *table) {
	root.allow("module", "group", "model", "extend", "document", "report", "erasure", "migration")
	if !root.has("module") {
		root.fail("", "the file needs a [module] table with an id and a version")
		return
	}
	t := root.table("module")
	t.allow("id", "version", "name", "description", "dependencies", "provider")
	choice(t, "provider", "business")
	id := t.name("id", reservedModules)
	ml := &moduleLoader{loader: l, root: root, version: t.version(), module: &model.Module{
		ID: id, Version: t.text("version"), Name: cmp.Or(t.shownText("name"), id), Description: t.shownText("description"),
	}}
	if other := l.modules[id]; other != nil {
		t.fail("id", "the module `%s` is also in %s", id, other.root.errs.File)
	} else if id != "" {
		l.modules[id] = ml
	}
}

// version gives nil for a bad one.
func (t *table) version() *semver.Version {
	t.require("version")
	text := t.text("version")
	version, err := semver.StrictNewVersion(text)
	if err != nil && text != "" {
		t.fail("version", "%q is no version; write three numbers, as in 1.0.0", text)
	}
	return version
}

// load reads the module after its dependencies. Each pass declares what the next
// may name, so the order within a file is free.
func (ml *moduleLoader) load() {
	if ml.started {
		return
	}
	ml.started = true
	ml.loadDependencies()
	ml.readGroups()
	ml.declareModels()
	ml.declareFields()
	ml.declareExtensions()
	for _, m := range ml.ownModels {
		ml.linkModel(m.table, m.it)
	}
	for _, m := range slices.Concat(ml.ownModels, ml.extensions) {
		for _, action := range m.tables("action") {
			ml.declareAction(action, m.it)
		}
	}
	for _, f := range ml.fields {
		ml.compileField(f.table, f.it)
	}
	ml.compileInputs()
	for _, m := range ml.ownModels {
		ml.compileModel(m.table, m.it)
		ml.compileActions(m.it)
	}
	for _, m := range ml.extensions {
		ml.compileActions(m.it)
		ml.compileExtension(m.table, m.it)
	}
	ml.checkCreates()
	ml.checkTriggers()
	ml.readDocuments()
	ml.readReports()
	ml.readErasures()
	for _, t := range ml.root.tables("migration") {
		ml.readMigration(t)
	}
	ml.set.Modules = append(ml.set.Modules, ml.module)
	ml.done = true
}

func (ml *moduleLoader) loadDependencies() {
	t := ml.root.table("module").table("dependencies")
	for _, id := range t.names() {
		wanted := t.text(id)
		other := ml.modules[id]
		if other == nil {
			t.fail(id, "the module %q is not installed; install it first", id)
			continue
		}
		if other.load(); !other.done {
			t.fail(id, "`%s` and `%s` depend on each other; let one add its fields to the other with [[extend]]", ml.module.ID, id)
			continue
		}
		ml.dependencies = append(ml.dependencies, other.module)
		if constraint, err := semver.NewConstraint(wanted); err != nil {
			t.fail(id, "%q is no range of versions; write one such as ^1", wanted)
		} else if other.version != nil && !constraint.Check(other.version) {
			t.fail(id, "`%s` needs `%s` %s, and it is at %s", ml.module.ID, id, wanted, other.version)
		}
	}
}

// uses reports whether the module may name what owner declares, and blames key if not.
func (ml *moduleLoader) uses(t *table, key, name string, owner *model.Module) bool {
	if owner == ml.module || slices.Contains(ml.dependencies, owner) {
		return true
	}
	t.fail(key, "`%s` belongs to the module `%s`; add that to `dependencies`", name, owner.ID)
	return false
}

// model finds the model that key names, or gives nil.
func (ml *moduleLoader) model(t *table, key string) *model.Model {
	t.require(key)
	name := t.text(key)
	m := ml.models[name]
	if m == nil && name != "" {
		t.fail(key, "there is no model %q in this module or its dependencies", name)
	}
	if m == nil || !ml.uses(t, key, name, m.Module) {
		return nil
	}
	return m
}

// field finds a field of m, and blames key if there is none.
func (ml *moduleLoader) field(t *table, key string, m *model.Model, name string) *model.Field {
	f := m.Field(name)
	if f == nil {
		t.fail(key, "`%s` has no field %q", m.Name, name)
	}
	if f == nil || !ml.uses(t, key, name, f.Module) {
		return nil
	}
	return f
}

// namedField finds the field of m that an optional key names. It must be of one
// of kinds, if any are given.
func (ml *moduleLoader) namedField(t *table, key string, m *model.Model, kinds ...model.Kind) *model.Field {
	if !t.has(key) {
		return nil
	}
	f := ml.field(t, key, m, t.text(key))
	if f != nil && len(kinds) > 0 && !slices.Contains(kinds, f.Kind) {
		t.fail(key, "`%s` must name a %s field, and `%s` is of kind %s", key, list(kinds), f.Name, f.Kind)
		return nil
	}
	return f
}
