package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/gatehouse/gatehouse/modules/business/internal/expr"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

var formatPattern = regexp.MustCompile(`^(?:[^{}\pC]|\{year\}){0,20}\{0{0,11}1\}(?:[^{}\pC]|\{year\}){0,20}$`)

func (ml *moduleLoader) declareFields() {
	for _, m := range ml.ownModels {
		for _, t := range m.tables("field") {
			ml.declareField(t, m.it)
		}
	}
}

func (ml *moduleLoader) declareField(t *table, m *model.Model) {
	t.allow("name", "description", "class", "kind", "required", "unique", "index", "options", "to", "parent", "format", "year_from", "currency", "provides",
		"default", "default_from", "default_first", "default_when", "computed", "read_only", "personal_data", "lookup", "untrusted", "group")
	f := ml.readField(t, m, reservedFields)
	ml.readSetting(t, f)
	own := func(f *model.Field) bool { return f.Module == m.Module }
	// Added fields are counted apart, so a model can grow without crowding them out.
	alike := slices.DeleteFunc(slices.Clone(m.Fields), func(other *model.Field) bool { return own(other) != own(f) })
	switch other := m.Field(f.Name); {
	case f.Name == "":
	case other != nil && other.Module != ml.module:
		t.fail("name", "`%s` already has a field `%s`, from the module `%s`; give this one another name, with a `rename` migration if it is installed", m.Name, f.Name, other.Module.ID)
	case other != nil:
		t.fail("name", "`%s` already has a field `%s`", m.Name, f.Name)
	case len(alike) == maxFields:
		t.fail("", "a model has at most %d fields; split `%s`", maxFields, m.Name)
	default:
		m.Fields = append(m.Fields, f)
		ml.fields = append(ml.fields, declared[*model.Field]{t, f})
		if f.Kind == model.Ref {
			f.To.ReferencedBy = append(f.To.ReferencedBy, f)
			ml.readParent(t, f)
		}
	}
}

// readField reads what fields and inputs share.
func (ml *moduleLoader) readField(t *table, m *model.Model, reserved string) *model.Field {
	t.require("class")
	f := &model.Field{
		Name: t.name("name", reserved), Description: t.shownText("description"), Model: m, Module: ml.module, Line: t.at.Line,
		Class: choice(t, "class", model.None, model.PublicDirectory, model.Internal, model.Financial,
			model.ConfidentialHR, model.SpecialCategory, model.Secret),
		Required: t.flag("required"), Unique: t.flag("unique"), Index: t.flag("index"),
		Personal: t.flag("personal_data"), Lookup: t.flag("lookup"), Untrusted: t.flag("untrusted"),
		Group: ml.group(t, "group"), ReadOnly: t.flag("read_only") || t.has("computed"),
	}
	ml.readKind(t, f)
	if f.Lookup && (f.Kind != model.Text || f.Class.Withheld()) {
		t.fail("lookup", "`lookup` is for a text field whose class is none, public_directory or internal")
	}
	return f
}

// readKind leaves a field as text where its kind can't be made out.
func (ml *moduleLoader) readKind(t *table, f *model.Field) {
	kind := choice(t, "kind", model.Text, model.Longtext, model.Number, model.Decimal, model.Money, model.Bool,
		model.Date, model.Datetime, model.Select, model.Ref, model.Sequence)
	f.Kind = cmp.Or(kind, model.Text)
	if kind == "" && t.text("kind") != "" {
		return
	}
	for key, owner := range map[string]model.Kind{
		"options": model.Select, "to": model.Ref, "parent": model.Ref, "format": model.Sequence, "year_from": model.Sequence, "currency": model.Money,
	} {
		if f.Kind != owner {
			t.forbid(`needs kind = "`+string(owner)+`"`, key)
		}
	}
	switch f.Kind {
	case model.Select:
		f.Options = readOptions(t)
	case model.Ref:
		if f.To = ml.model(t, "to"); f.To == nil {
			f.Kind = model.Text
		}
	case model.Sequence:
		t.forbid("does not go with a sequence, which numbers itself", "default", "default_from", "computed")
		f.Format, f.ReadOnly, f.Unique, f.Required = cmp.Or(t.text("format"), "{00001}"), true, true, false
		if !formatPattern.MatchString(f.Format) {
			t.fail("format", "`format` needs one counter, and may have the year and short texts, as in INV-{year}-{00001}")
		}
	case model.Longtext:
		if f.Unique || f.Index {
			t.fail("kind", `a longtext is too long for "unique" or "index"; use kind = "text"`)
		}
	}
}

func readOptions(t *table) []string {
	options := t.texts("options")
	if len(options) == 0 {
		t.fail("options", "a select needs `options`")
	}
	// An import matches options in any case.
	seen := map[string]bool{}
	for _, option := range options {
		switch {
		case option == "" || len(option) > maxName || option != strings.TrimSpace(option) || strings.ContainsFunc(option, unicode.IsControl):
			t.fail("options", "the option %q must be 1 to %d bytes of text, with no space around it", option, maxName)
		case seen[model.Fold(option)]:
			t.fail("options", "the option %q is listed twice", option)
		}
		seen[model.Fold(option)] = true
	}
	return options
}

func (ml *moduleLoader) readParent(t *table, f *model.Field) {
	switch lines, owner := f.Model, f.To; {
	case !t.flag("parent"):
	case lines.Module != ml.module || owner.Module != ml.module:
		t.fail("parent", "a model and its lines must be in one module")
	case owner == lines || owner.Lines != nil || owner.Parent != nil || lines.Lines != nil || lines.Parent != nil:
		t.fail("parent", "a model has at most one model of lines, and lines have one parent and no lines of their own")
	case f.Personal || f.Class.Withheld() || f.Group != "" || f.ReadOnly || defaultKey(t) != "":
		t.fail("parent", "a parent field is plain: not masked, restricted, read-only, computed or filled by default")
	default:
		owner.Lines, lines.Parent, f.Required = lines, f, true
	}
}

// compileField reads where a field's value comes from.
func (ml *moduleLoader) compileField(t *table, f *model.Field) {
	ml.readCurrency(t, f, f.Model)
	if f.YearFrom = ml.namedField(t, "year_from", f.Model, model.Date); f.YearFrom != nil {
		checkProtection(t, "year_from", []*model.Field{f.YearFrom}, f)
	}
	switch {
	case f.Default != nil:
		t.forbid("does not go with a select that actions move", "default_from", "computed")
		if t.has("default") && t.text("default") != f.Options[0] {
			t.fail("default", "a select that actions move starts at its first option; put the default first")
		}
	case t.has("computed"):
		t.forbid("does not go with `computed`", "default", "default_from", "default_first", "default_when")
		f.Computed = ml.derive(t, "computed", f, ml.value(t, "computed", expr.Scope{Model: f.Model}, f))
	default:
		f.Default = ml.derive(t, defaultKey(t), f, ml.readDefault(t, f, expr.Scope{Model: f.Model}))
	}
}

// derive checks a default or a computed value. Defaults are filled first, then
// the computed fields, each in the order of the file.
func (ml *moduleLoader) derive(t *table, key string, f *model.Field, c *expr.Compiled) *model.Expr {
	if c == nil {
		return nil
	}
	computed := key == "computed"
	if computed && c.Follows {
		t.fail(key, "a computed value is stored, and would not follow a change of another record; use `default_from`")
	}
	if !computed && c.Lines {
		t.fail(key, "a default is filled before there are lines; use `computed`")
	}
	for _, other := range ml.fields {
		if !slices.Contains(c.Own, other.it) {
			continue
		}
		later := slices.Index(f.Model.Fields, other.it) >= slices.Index(f.Model.Fields, f)
		switch {
		case !computed && other.has("computed"):
			t.fail(key, "a default can't read `%s`, which is computed after it", other.it.Name)
		case later && (other.has(key) || !computed && defaultKey(other.table) != ""):
			t.fail(key, "`%s` is not yet worked out here; declare it above the field that reads it", other.it.Name)
		}
	}
	// A line with another product is as good as a new one, which its writer could add anyway.
	if !computed && f.Model.Parent != nil {
		f.Follows = refsBehind(f.Model, c.Own)
	}
	return c.Expr
}

// refsBehind lists the refs among read, and those that they follow. A line's
// parent never changes.
func refsBehind(m *model.Model, read []*model.Field) []*model.Field {
	return slices.DeleteFunc(slices.Clone(m.Fields), func(ref *model.Field) bool {
		return ref.Kind != model.Ref || ref == m.Parent ||
			!slices.ContainsFunc(read, func(f *model.Field) bool { return f == ref || slices.Contains(f.Follows, ref) })
	})
}
