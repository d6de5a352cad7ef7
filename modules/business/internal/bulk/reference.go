package bulk

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/store"
)

// A reference is what a row gives for a ref: an id, a key or a name.
type reference struct {
	field *model.Field
	text  string

	// token says that the text is what a mask token stood for.
	token bool

	// line counts the row's lines from 1, and is 0 for a field of the row itself.
	line int
}

// takeReferences copies a row's values. It leaves out the mask tokens that name a
// record, which rights.Input would refuse in a field that is read in clear.
func (req *Request) takeReferences(ctx context.Context, m *model.Model, given map[string]any, line int) (values map[string]any, refs []reference) {
	values = maps.Clone(given)
	for _, f := range m.Fields {
		if number, ok := values[f.Name].(json.Number); ok && f.Kind == model.Ref {
			values[f.Name] = number.String()
		}
		text, _ := values[f.Name].(string)
		if f.Kind != model.Ref || text == "" || !record.Storable(text) || !slices.Contains(rights.Writable(req.Call.Caller, m), f) {
			continue
		}
		switch restored, form := req.restore(ctx, text); {
		case form == literal:
			refs = append(refs, reference{f, strings.TrimSpace(text), false, line})
		case form == wholeToken && rights.VisibilityOf(req.Call.Caller, f) == recordapi.Unmasked:
			refs = append(refs, reference{f, restored, true, line})
			delete(values, f.Name)
		}
	}
	if lines, ok := values[rights.Lines].([]any); ok && line == 0 && rights.WritesLines(req.Call.Caller, m) {
		lines = slices.Clone(lines)
		for i, item := range lines {
			if object, ok := item.(map[string]any); ok {
				var more []reference
				lines[i], more = req.takeReferences(ctx, m.Lines, object, i+1)
				refs = append(refs, more...)
			}
		}
		values[rights.Lines] = lines
	}
	return values, refs
}

// A textForm says what mask tokens a text has.
type textForm int

const (
	literal textForm = iota
	wholeToken

	// otherTokens stand among other text, or can't be restored, which rights.Input reports.
	otherTokens
)

func (req *Request) restore(ctx context.Context, text string) (string, textForm) {
	if req.Call.Vault == nil {
		return text, literal
	}
	switch restored, tokens, err := req.Call.Vault.Restore(ctx, text); {
	case err == nil && len(tokens) == 0:
		return text, literal
	case err == nil && len(tokens) == 1 && tokens[0].Name == text:
		return restored, wholeToken
	}
	return "", otherTokens
}

// namingFields are those of the other model by which the caller may find its record, as a filter could.
func (req *Request) namingFields(ref reference) []*model.Field {
	to := ref.field.To
	return slices.DeleteFunc(slices.Clone(to.Fields), func(f *model.Field) bool {
		names := (f.Unique || f.Lookup || f == to.Display || f.Kind == model.Sequence) && (f.Folded() || f.Kind == model.Number)
		if ref.token {
			return !names || rights.VisibilityOf(req.Call.Caller, f) != recordapi.Masked
		}
		return !names || !rights.MayCompare(req.Call.Caller, f)
	})
}

// A probe is one value in one search.
type probe struct {
	search
	key any
}

// probesOf has, for each field, the probes of which the first that hits counts. Two
// keys that differ only in case are told apart by it, and a token goes by its exact value.
func (req *Request) probesOf(ref reference) (byField [][]probe) {
	for _, f := range req.namingFields(ref) {
		var v any = ref.text
		if f.Kind == model.Number {
			v = json.Number(ref.text)
		}
		v, err := f.Parse(v)
		if err != nil || v == nil {
			continue
		}
		var probes []probe
		if f.Unique || ref.token || !f.Folded() {
			probes = append(probes, probe{search{f, false}, v})
		}
		if s := (search{f, true}); f.Folded() && !ref.token {
			probes = append(probes, probe{s, s.key(v)})
		}
		byField = append(byField, probes)
	}
	return byField
}

func (ref reference) idProbe() (probe, bool) {
	_, err := ulid.ParseStrict(ref.text)
	return probe{search{field: ref.field.To.Field(model.ID)}, strings.ToUpper(ref.text)}, err == nil && !ref.token
}

// findings are the hits of the probes that have been tried.
type findings map[probe]hit

func (found findings) add(ctx context.Context, r store.Reader, probes []probe) error {
	keys := map[search]map[any]bool{}
	for _, p := range probes {
		if keys[p.search] == nil {
			keys[p.search] = map[any]bool{}
		}
		keys[p.search][p.key] = true
	}
	for s, wanted := range keys {
		hits, err := s.find(ctx, r, wanted, 0)
		if err != nil {
			return err
		}
		for key := range wanted {
			found[probe{s, key}] = hits[canonical(key)]
		}
	}
	return nil
}

// resolveReferences gives each entry the ids that it means, or a problem.
func (req *Request) resolveReferences(ctx context.Context, r store.Reader, entries []Entry) error {
	var ids, names []probe
	found, open := findings{}, map[reference]bool{}
	for _, e := range entries {
		for _, ref := range e.references {
			open[ref] = true
			if p, ok := ref.idProbe(); ok {
				ids = append(ids, p)
			}
		}
	}
	if err := found.add(ctx, r, ids); err != nil {
		return err
	}
	for ref := range open {
		if p, ok := ref.idProbe(); !ok || found[p].count == 0 {
			names = append(names, slices.Concat(req.probesOf(ref)...)...)
		}
	}
	if err := found.add(ctx, r, names); err != nil {
		return err
	}
	for i := range entries {
		e := &entries[i]
		for _, ref := range e.references {
			values, path := e.Input.Values, ref.field.Name
			if ref.line > 0 {
				values, path = e.Input.Lines[ref.line-1], fmt.Sprint(rights.Lines, ".", ref.line-1, ".", path)
			}
			if id, problem := req.idOf(ref, found); problem == nil {
				values[ref.field.Name] = id
			} else {
				delete(values, ref.field.Name)
				problem.Field = path
				e.problems = append(e.problems, *problem)
			}
		}
	}
	return nil
}

// idOf wants all of the fields to agree on one record.
func (req *Request) idOf(ref reference, found findings) (string, *tool.Problem) {
	byID, isID := ref.idProbe()
	if isID && found[byID].count > 0 {
		return found[byID].id, nil
	}
	var id string
	var fields []*model.Field
	ambiguous := false
	for _, probes := range req.probesOf(ref) {
		if i := slices.IndexFunc(probes, func(p probe) bool { return found[p].count > 0 }); i >= 0 {
			h := found[probes[i]]
			ambiguous = ambiguous || h.count > 1 || id != "" && id != h.id
			id, fields = h.id, append(fields, probes[i].field)
		}
	}
	to, naming := ref.field.To, req.namingFields(ref)
	switch {
	case ambiguous:
		return "", worded(fields, "is ambiguous, as more than one "+to.Noun()+" has this %s: give its id, or a key that only it has")
	case id != "":
		return id, nil
	case isID: // for the write to refuse
		return ref.text, nil
	case !rights.CanRead(req.Call.Caller, to):
		return "", &tool.Problem{Message: "must be the id of a record of " + to.Noun() + ", as you may not read those, nor look one up by name"}
	case len(naming) == 0 && ref.token:
		return "", &tool.Problem{Message: "is a mask token, but no masked field names a " + to.Noun() + ": give its id"}
	case ref.token:
		return "", worded(naming, "is a mask token that stands for the %s of no "+to.Noun()+": give its id")
	}
	return "", worded(append([]*model.Field{byID.field}, naming...), "matches no "+to.Noun()+" by its %s: check the spelling, or create that record first")
}

// worded puts the fields into a message: their names, and for people their labels.
func worded(fields []*model.Field, format string) *tool.Problem {
	labels := make([]string, len(fields))
	for i, f := range fields {
		labels[i] = strings.ToLower(f.Label())
	}
	return &tool.Problem{Message: fmt.Sprintf(format, strings.Join(rights.Names(fields), " or ")), Plain: fmt.Sprintf(format, strings.Join(labels, " or "))}
}
