package rights

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
)

// Lines is the name under which a record carries its lines.
const Lines = "lines"

// Input reads one record's fields and its lines. A call with a nil Vault
// restores nothing. The error is a fault; what the caller can fix is a problem.
func Input(ctx context.Context, call tool.Call, m *model.Model, args map[string]any) (record.Input, []tool.Problem, error) {
	r := &argumentReader{Call: call}
	in := record.Input{Values: make(model.Record, len(args))}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		switch {
		case name != Lines || m.Lines == nil:
			r.assign(ctx, in.Values, m, "", name, args[name])
		case WritesLines(call.Caller, m):
			in.Lines = r.lines(ctx, m.Lines, args[name])
		default:
			r.refuse(Lines, call.Caller.Needs(m.Lines.WriteGroup))
		}
	}
	return in, r.problems, r.fault
}

func (r *argumentReader) lines(ctx context.Context, m *model.Model, v any) []model.Record {
	list, ok := v.([]any)
	if !ok {
		r.refuse(Lines, "must be an array of objects")
	}
	lines := make([]model.Record, len(list))
	for i, item := range list {
		path := fmt.Sprint(Lines, ".", i)
		args, ok := item.(map[string]any)
		if !ok {
			r.refuse(path, "must be an object")
		}
		lines[i] = make(model.Record, len(args))
		for _, name := range slices.Sorted(maps.Keys(args)) {
			id, isText := args[name].(string)
			switch {
			case name == model.ID && isText:
				lines[i][name] = id
			case name == m.Parent.Name:
				r.refuse(path+"."+name, "is set from the record that the line is in: leave it out")
			default:
				r.assign(ctx, lines[i], m, path+".", name, args[name])
			}
		}
	}
	return lines
}

func (r *argumentReader) assign(ctx context.Context, to model.Record, m *model.Model, prefix, name string, v any) {
	f, path := m.Field(name), prefix+name
	switch {
	case f == nil:
		r.refuse(fmt.Sprintf("%.100s", path), "is unknown: the fields are "+strings.Join(Names(Writable(r.Caller, m)), ", "))
	case f.ReadOnly:
		r.refuse(path, whyReadOnly(f))
	case !inGroup(r.Caller, f):
		r.refuse(path, r.Caller.Needs(f.Group))
	default:
		a, ok := r.restore(ctx, path, v)
		if !ok {
			return
		}
		if reason := r.whyNoToken(f, a); reason != "" {
			r.refuse(path, reason)
		} else if to[name], ok = r.parse(path, f, a); ok && to[name] == nil && f.Required && f.Default == nil {
			r.refuse(path, "is required")
		} else if text, isText := v.(string); f.Required && to[name] != nil && isText && strings.TrimSpace(text) == "" {
			r.refuse(path, "is required, so it can't be blank")
		}
	}
}

func whyReadOnly(f *model.Field) string {
	var actions []string
	for _, a := range f.Model.Actions {
		if a.Field == f {
			actions = append(actions, f.Model.Name+"__"+a.Name)
		}
	}
	if len(actions) == 0 {
		return "is read-only: leave it out"
	}
	return "changes only through " + strings.Join(actions, ", ")
}

// whyNoToken says why the argument's tokens may not go into the field.
func (r *argumentReader) whyNoToken(f *model.Field, a argument) string {
	switch {
	case len(a.tokens) == 0:
		return ""
	case VisibilityOf(r.Caller, f) == recordapi.Unmasked:
		return "is read in clear, so it can't hold the mask token " + a.tokens[0].Name + ": leave the token out, or refer to the record by its id"
	case f.Lookup && (!a.whole || !a.tokens[0].Lookup):
		return "can be looked up, so it takes a mask token only as its whole value, and only one that was read from a lookup field"
	case !IsFreeText(f) && !a.whole:
		return "takes a mask token only as its whole value"
	default:
		return ""
	}
}

// Probes lists the paths at which the outcome of an agent's write would tell it
// whether a withheld field has the value that it sent. A unique field refuses a
// taken value, and a line that stays the same keeps its version.
func Probes(c tool.Caller, m *model.Model, in record.Input) []string {
	var paths []string
	add := func(m *model.Model, prefix string, values model.Record) {
		for _, f := range m.Fields {
			v, given := values[f.Name]
			tells := f.Unique && v != nil || given && values[model.ID] != nil
			if tells && c.IsAgent() && VisibilityOf(c, f) == recordapi.Withheld {
				paths = append(paths, prefix+f.Name)
			}
		}
	}
	add(m, "", in.Values)
	for i, line := range in.Lines {
		add(m.Lines, fmt.Sprint(Lines, ".", i, "."), line)
	}
	return paths
}
