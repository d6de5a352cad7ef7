package erasure

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
)

// A keySet has what a rule looks for. A key is the values of its Links, with separator
// between them.
type keySet map[string]bool

// separator is in no stored text.
const separator = "\x00"

// A side is one end of a link.
type side func(model.Link) *model.Field

func linkField(l model.Link) *model.Field  { return l.Field }
func linkSource(l model.Link) *model.Field { return l.Source }

// keyOf is empty if one of the values is. What an erase left behind is nobody's.
func keyOf(rule *model.Erasure, of side, r model.Record) string {
	values := make([]string, len(rule.Links))
	for i, link := range rule.Links {
		f := of(link)
		if values[i], _ = r[f.Name].(string); !rule.FindsCopies() {
			continue
		}
		if f.IsBlank(r) || strings.TrimSpace(values[i]) == "" {
			return ""
		}
		values[i] = model.Fold(values[i])
	}
	return strings.Join(values, separator)
}

// firsts lists the values of the first link.
func (keys keySet) firsts() []string {
	var values []string
	for key := range keys {
		first, _, _ := strings.Cut(key, separator)
		values = append(values, first)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// eachHolder visits the records that have one of the keys at that end of the links.
func (keys keySet) eachHolder(ctx context.Context, r store.Reader, rule *model.Erasure, of side, visit func(model.Record) error) error {
	return record.EachHolding(ctx, r, of(rule.Links[0]), rule.FindsCopies(), keys.firsts(), func(found model.Record) error {
		if !keys[keyOf(rule, of, found)] {
			return nil
		}
		return visit(found)
	})
}

// keysOf has the ids of the sources, or the values that may have been copied from them.
// A former value counts unless another record has it now: it may never have been theirs.
func (s *search) keysOf(ctx context.Context, rule *model.Erasure, sources []*Finding) (keySet, error) {
	keys, former := keySet{}, keySet{}
	for _, f := range sources {
		if !rule.FindsCopies() {
			keys[f.ID] = true
			continue
		}
		versions, err := s.log.Versions(ctx, s.tx, f.ID, f.ownerID)
		if err != nil {
			return nil, err
		}
		keys[keyOf(rule, linkSource, f.last)] = true
		for _, r := range versions {
			former[keyOf(rule, linkSource, r)] = true
		}
	}
	delete(former, "")
	err := former.eachHolder(ctx, s.tx, rule, linkSource, func(other model.Record) error {
		if s.erased[other[model.ID].(string)] == nil {
			delete(former, keyOf(rule, linkSource, other))
		}
		return nil
	})
	maps.Copy(keys, former)
	delete(keys, "")
	return keys, err
}
