package bulk

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/store"
)

// Duplicates says what becomes of a row that looks like a record, or like an
// earlier row. Each is warned of.
type Duplicates string

// SkipSimilar also skips identical rows.
const (
	Warn          Duplicates = "warn"
	SkipIdentical Duplicates = "skip_identical"
	SkipSimilar   Duplicates = "skip_similar"
)

// DuplicateChoices lists the values of Duplicates.
func DuplicateChoices() []string {
	return []string{string(Warn), string(SkipIdentical), string(SkipSimilar)}
}

func (d Duplicates) skips(o *original) bool {
	return o != nil && (d == SkipSimilar || d == SkipIdentical && o.likeness() == recordapi.Identical)
}

// A source is a record, or an earlier row. It is zero for a row of an earlier batch.
type source struct {
	id  string
	row int
}

// An original is what a row duplicates.
type original struct {
	source

	// shared names a similar one, and is nil for an identical one.
	shared *model.Field
}

func (o *original) likeness() recordapi.Likeness {
	if o.shared == nil {
		return recordapi.Identical
	}
	return recordapi.Similar
}

// A comparison is fields in which a row may agree with a record. The first is
// the one by which such records are looked up.
type comparison struct {
	fields    []*model.Field
	identical bool
}

// A mark is the values that a row or a record has in the fields of a comparison.
type mark struct {
	*comparison
	values string
}

func (c *comparison) mark(values model.Record) mark {
	var text []byte
	for _, f := range c.fields {
		value := fmt.Sprint(foldedValue(f, values))
		text = fmt.Appendf(text, "%t %d %s", values[f.Name] == nil, len(value), value)
	}
	return mark{c, string(text)}
}

func foldedValue(f *model.Field, values model.Record) any {
	if text, ok := values[f.Name].(string); ok && f.Folded() {
		return model.Fold(text)
	}
	return values[f.Name]
}

// marks are what would make the rows of a batch duplicates.
type marks struct {
	// byRow has, by Entry.number, the mark of an identical record first.
	byRow  map[int][]mark
	wanted map[mark]bool

	// comparisons are those of wanted, and lookups the values of their first fields.
	comparisons []*comparison
	lookups     map[*model.Field]map[any]bool
}

func (req *Request) marksOf(entries []Entry) *marks {
	all := &marks{byRow: map[int][]mark{}, wanted: map[mark]bool{}, lookups: map[*model.Field]map[any]bool{}}
	for _, e := range entries {
		if len(e.problems) > 0 || e.Target != nil || req.Duplicates == "" && (e.Source.Row == 0 || e.number > MaxRows) {
			continue
		}
		for _, c := range req.comparisonsOf(e) {
			m, first := all.shared(c).mark(e.Input.Values), c.fields[0]
			all.byRow[e.number], all.wanted[m] = append(all.byRow[e.number], m), true
			if all.lookups[first] == nil {
				all.lookups[first] = map[any]bool{}
			}
			all.lookups[first][foldedValue(first, e.Input.Values)] = true
		}
	}
	return all
}

// shared gives equal comparisons one address, so that their marks can be equal.
func (all *marks) shared(c comparison) *comparison {
	for _, known := range all.comparisons {
		if known.identical == c.identical && slices.Equal(known.fields, c.fields) {
			return known
		}
	}
	all.comparisons = append(all.comparisons, &c)
	return &c
}

// comparisonsOf uses only fields that the caller could filter by, so a warning
// tells them nothing that a search would not. A name counts only under the same
// refs: two projects may each have a task "Review".
func (req *Request) comparisonsOf(e Entry) (all []comparison) {
	var names, refs, others []*model.Field
	whole := len(e.Input.Lines) == 0
	for _, f := range req.Model.Fields {
		switch {
		case e.Input.Values[f.Name] == nil:
		case !rights.MayCompare(req.Call.Caller, f):
			whole = false
		case f.Kind == model.Ref:
			refs = append(refs, f)
		case f == req.Model.Display, f.Lookup, f.Unique:
			names = append(names, f)
		default:
			others = append(others, f)
		}
	}
	if fields := slices.Concat(names, refs, others); whole && len(fields) > 0 {
		all = append(all, comparison{fields, true})
	}
	for _, f := range names {
		all = append(all, comparison{fields: append([]*model.Field{f}, refs...)})
	}
	return all
}

// findOriginals reads the whole table for each field to look up that is not a lookup field or a ref.
func (x *Existing) findOriginals(ctx context.Context, r store.Reader, stage int64) error {
	var fields []*model.Field
	list := []string{model.ID, fmt.Sprintf("COALESCE(%s, -1)", model.StageColumn)}
	for _, f := range x.req.Model.Fields {
		if slices.ContainsFunc(x.marks.comparisons, func(c *comparison) bool { return slices.Contains(c.fields, f) }) {
			fields, list = append(fields, f), append(list, f.Column())
		}
	}
	read := func(row store.Row) error {
		var from source
		var writtenBy int64
		cells, targets := make([]any, len(fields)), []any{&from.id, &writtenBy}
		for i := range cells {
			targets = append(targets, &cells[i])
		}
		if err := row.Scan(targets...); err != nil {
			return err
		}
		if writtenBy == stage {
			from.id = ""
		}
		values := model.Record{}
		for i, f := range fields {
			values[f.Name] = f.FromColumn(cells[i])
		}
		x.addOriginal(values, from)
		return nil
	}
	for _, f := range fields {
		values, column := slices.Collect(maps.Keys(x.marks.lookups[f])), f.Column()
		if len(values) == 0 {
			continue
		}
		if f.Folded() {
			column = f.FoldedColumn()
		}
		query := "SELECT " + strings.Join(list, ", ") + " " + fromWhereIn(x.req.Model, column, len(values))
		if err := r.Query(ctx, query, append(values, stage), read); err != nil {
			return err
		}
	}
	return nil
}

// addOriginal keeps the first source of each mark.
func (x *Existing) addOriginal(values model.Record, from source) {
	for _, c := range x.marks.comparisons {
		m := c.mark(values)
		if _, known := x.originals[m]; !known && x.marks.wanted[m] {
			x.originals[m] = from
		}
	}
}

// originalOf is nil for a row that looks new.
func (x *Existing) originalOf(e *Entry) *original {
	for _, m := range x.marks.byRow[e.number] {
		if from, ok := x.originals[m]; ok && m.identical {
			return &original{source: from}
		} else if ok {
			return &original{from, m.fields[0]}
		}
	}
	return nil
}
