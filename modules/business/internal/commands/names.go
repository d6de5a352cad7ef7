package commands

import (
	"context"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/query"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

// nameSuffix can't end the name of a field, which has no double underscore.
const nameSuffix = "__name"

// refNames has, for some refs, the name of the record behind each id.
type refNames map[*model.Field]map[any]any

// namedRefs lists the refs of these models whose names the caller gets. A model may be nil.
func (c modelTools) namedRefs(models ...*model.Model) (refs []*model.Field) {
	for _, m := range models {
		if m != nil {
			refs = append(refs, m.Fields...)
		}
	}
	return slices.DeleteFunc(refs, func(f *model.Field) bool { return !rights.Named(c.caller, f) })
}

// namedIn lists the refs whose names are in the answer of a search.
func (c modelTools) namedIn(s rights.Search) (refs []*model.Field) {
	if !s.Names {
		return nil
	}
	if len(s.Grouping.Measures) == 0 {
		return c.namedRefs(c.model)
	}
	for _, k := range s.Grouping.By {
		if f := k.Path.Field(); rights.Named(c.caller, f) {
			refs = append(refs, f)
		}
	}
	return refs
}

// readNames takes the ids of each ref from idsOf, which may give nils and repeats.
func (c modelTools) readNames(ctx context.Context, refs []*model.Field, idsOf func(*model.Field) []any) (_ refNames, err error) {
	names := refNames{}
	for _, f := range refs {
		ids := map[any]bool{}
		for _, id := range idsOf(f) {
			ids[id] = true
		}
		delete(ids, nil)
		if names[f], err = query.Names(ctx, c.store, f.To, slices.Collect(maps.Keys(ids))); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func valuesOf(f *model.Field, records []model.Record) (all []any) {
	for _, r := range records {
		all = append(all, r[f.Name])
	}
	return all
}

// keysOf looks in every key that ends in f, as two paths may.
func keysOf(f *model.Field, by query.Grouping, groups []query.Group) (all []any) {
	for _, g := range groups {
		for i, k := range by.By {
			if k.Path.Field() == f {
				all = append(all, g.Key[i])
			}
		}
	}
	return all
}
