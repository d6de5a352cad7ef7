package bulk

import (
	"context"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// Existing is what a batch of rows has in common with records, and with those
// of its rows that have been added.
type Existing struct {
	req *Request

	// matched has the keys that are taken in the field Match.
	matched map[any]bool

	marks     *marks
	originals map[mark]source
}

// findExisting looks among the published records, and those of a stage.
func (req *Request) findExisting(ctx context.Context, r store.Reader, entries []Entry, stage int64) (*Existing, error) {
	x := (&Existing{req: req, marks: req.marksOf(entries)}).withNothing()
	if req.OnMatch != Update {
		hits, err := req.findMatches(ctx, r, entries, stage)
		if err != nil {
			return nil, err
		}
		for key := range hits {
			x.matched[key] = true
		}
	}
	return x, x.findOriginals(ctx, r, stage)
}

// withNothing is for the same rows.
func (x *Existing) withNothing() *Existing {
	return &Existing{req: x.req, marks: x.marks, matched: map[any]bool{}, originals: map[mark]source{}}
}

func (x *Existing) add(e *Entry) {
	if key := x.req.matchKey(e.Input.Values); key != nil {
		x.matched[key] = true
	}
	x.addOriginal(e.Input.Values, source{row: e.place()})
}

// skips reports whether the row is to be left out.
func (x *Existing) skips(e *Entry) bool {
	return !e.kept && (x.matched[x.req.matchKey(e.Input.Values)] || x.req.Duplicates.skips(x.originalOf(e)))
}

// matching ignores the case of a lookup field, as a filter does.
func (req *Request) matching() search {
	return search{req.Match, req.Match.Lookup && req.Match.Folded()}
}

// matchKey is what two records that match have in common.
func (req *Request) matchKey(values model.Record) any {
	if req.Match == nil {
		return nil
	}
	return canonical(req.matching().key(values[req.Match.Name]))
}

func (req *Request) findMatches(ctx context.Context, r store.Reader, entries []Entry, stage int64) (map[any]hit, error) {
	keys := map[any]bool{}
	for _, e := range entries {
		if req.matchKey(e.Input.Values) != nil {
			keys[req.matching().key(e.Input.Values[req.Match.Name])] = true
		}
	}
	if len(keys) == 0 {
		return nil, nil
	}
	return req.matching().find(ctx, r, keys, stage)
}
