package rights

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/query"
)

// maxRefs bounds the refs in one path, and maxJoins the different ones in a call.
const (
	maxRefs  = 3
	maxJoins = 12
)

// Follows reports whether the caller may look at the record behind a field.
func Follows(c tool.Caller, f *model.Field) bool {
	return f.Kind == model.Ref && VisibilityOf(c, f) == recordapi.Unmasked && CanRead(c, f.To)
}

// Named reports whether the caller gets the name of the record behind a field, if only as a token.
func Named(c tool.Caller, f *model.Field) bool {
	return Follows(c, f) && f.To.Display != nil && VisibilityOf(c, f.To.Display) != recordapi.Withheld
}

// readsInClear reports whether the caller may follow the path, and gets its value in clear.
func readsInClear(c tool.Caller, p query.Path) bool {
	return !slices.ContainsFunc(p.Refs(), func(f *model.Field) bool { return !Follows(c, f) }) && VisibilityOf(c, p.Field()) == recordapi.Unmasked
}

// Searchable lists where `text` looks: in text fields, and in the names of referenced records.
func Searchable(c tool.Caller, m *model.Model) (all []query.Path) {
	for _, f := range m.Fields {
		p := query.Path{f}
		if f.To != nil && f.To.Display != nil {
			p = append(p, f.To.Display)
		}
		if p.Field().Folded() && readsInClear(c, p) {
			all = append(all, p)
		}
	}
	return all
}

// Loggable reports whether the audit log, which no erase reaches, may have a value of the field.
func Loggable(f *model.Field) bool { return ReadableByAll(f) && !f.Erasable() }

// PathLoggable is Loggable for every field on a path. It is false for an unknown one.
func PathLoggable(m *model.Model, path string) bool {
	for name := range strings.SplitSeq(path, ".") {
		if m == nil || m.Field(name) == nil || !Loggable(m.Field(name)) {
			return false
		}
		m = m.Field(name).To
	}
	return true
}

// path reads a field's name or a path, whose refs the caller must be able to follow.
// It gives nil for a refused one.
func (r *queryReader) path(at string, name any) (p query.Path) {
	text, _ := name.(string)
	if text == "" {
		r.refuse(at, "is required")
		return nil
	}
	m := r.model
	for step := range strings.SplitSeq(text, ".") {
		if p != nil {
			if obstacle := r.obstacle(p); obstacle != "" {
				r.refuse(at, fmt.Sprintf("can't go through %s, %s", p, obstacle))
				return nil
			}
			m = p.Field().To
			r.join(p)
		}
		f := m.Field(step)
		if f == nil {
			known := Names(FieldsWith(r.Caller, m, recordapi.Unmasked, recordapi.Masked))
			r.refuse(at, fmt.Sprintf("names %q, which is no field of %s: it has %s", model.Truncate(step, model.ShownName), m.Name, strings.Join(known, ", ")))
			return nil
		}
		p = append(p, f)
	}
	return p
}

// obstacle says why a path can't go on after refs, or gives "".
func (r *queryReader) obstacle(refs query.Path) string {
	switch f := refs.Field(); {
	case VisibilityOf(r.Caller, f) != recordapi.Unmasked:
		return fmt.Sprintf("which is %s for you", VisibilityOf(r.Caller, f))
	case f.Kind != model.Ref:
		return fmt.Sprintf("which is a %s field: only a ref leads to other fields", f.Kind)
	case !CanRead(r.Caller, f.To):
		return fmt.Sprintf("as reading %s %s", f.To.Name, r.Caller.Needs(f.To.ReadGroup))
	case len(refs) > maxRefs:
		return fmt.Sprintf("as a path takes at most %d refs: find the ids with another call", maxRefs)
	}
	return ""
}

func (r *queryReader) join(refs query.Path) {
	if slices.ContainsFunc(r.joins, func(joined query.Path) bool { return slices.Equal(joined, refs) }) {
		return
	}
	if r.joins = append(r.joins, slices.Clip(refs)); len(r.joins) == maxJoins+1 {
		r.refuse("", fmt.Sprintf("a query goes through at most %d different refs: split it", maxJoins))
	}
}

// clearPath reads a path by which the caller may sort, group or total. Even the order
// of tokens would tell of the values behind them.
func (r *queryReader) clearPath(at string, name any) query.Path {
	p := r.path(at, name)
	if p == nil || readsInClear(r.Caller, p) {
		return p
	}
	advice := "choose a field that you read in clear"
	if f := p.Field(); len(p) > 1 && f == f.Model.Display && Named(r.Caller, p.Refs().Field()) {
		advice = fmt.Sprintf(`use %s, with "names":true`, p.Refs())
	}
	r.refuse(at, fmt.Sprintf("can't be %s, which is %s for you: %s", p, VisibilityOf(r.Caller, p.Field()), advice))
	return nil
}
