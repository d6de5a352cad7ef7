package record

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// maxObstacles bounds what one refused Revert names.
const maxObstacles = 20

// Obstacles is the error of a Revert that would overwrite later work, or break a rule.
type Obstacles []Obstacle

func (Obstacles) Error() string {
	return "its records are no longer as the write left them"
}

// An Obstacle is a record that stands in the way.
type Obstacle struct {
	Model  *model.Model
	Record model.Record

	// Reason follows the record's name, and repeats no value.
	Reason string

	// Fields are those that Reason is about, if any.
	Fields []*model.Field
}

// A reversion is one run of Revert. Each of its drafts takes a record from how it
// is now to how it was.
type reversion struct {
	*validation
	w         *Writer
	action    *model.Action
	drafts    []*draft
	obstacles Obstacles
}

func (r *reversion) refuse(m *model.Model, record model.Record, reason string, fields ...*model.Field) {
	if len(r.obstacles) < maxObstacles {
		r.obstacles = append(r.obstacles, Obstacle{m, record, reason, fields})
	}
}

// Revert takes back the Outcome of an earlier write, whose models it must have locked.
// It runs no effects, as what they did is among the changes.
//
// A field that an After lacks is not compared. One that a Before lacks stays as it
// is, or takes its default if the record comes back. A record must come before its
// lines, and LinesBefore and LinesAfter need only their ids. action is the write's, or nil.
func (w *Writer) Revert(ctx context.Context, done []Change, action *model.Action) error {
	return w.atomically(ctx, done[0].Model, func() error {
		r := &reversion{validation: &validation{}, w: w, action: action}
		for _, phase := range []func(context.Context, []Change){r.compare, r.draft, r.check, r.store} {
			if phase(ctx, done); r.fault != nil {
				return r.fault
			} else if len(r.obstacles) > 0 {
				return r.obstacles
			}
		}
		return nil
	})
}

// compare finds the records that are no longer as the write left them.
func (r *reversion) compare(ctx context.Context, done []Change) {
	limit := maxBytes
	for _, c := range done {
		limit += recordBytes + newTextBytes(Change{Model: c.Model, After: c.After})
	}
	passed, _ := metered(ctx, limit, func(ctx context.Context) error {
		r.inBatches(done, func(m *model.Model, ids []any) error { return r.w.fetchRecords(ctx, m, ids) })
		return nil
	})
	if passed {
		r.fault = refuse("", "they have grown by more than %d MiB since", maxBytes>>20)
	}
	if r.fault != nil {
		return
	}
	for _, c := range done {
		if r.w.records[c.key()] == nil {
			if c.After != nil {
				r.refuse(c.Model, c.After, "was deleted since")
			}
			continue
		}
		now, err := r.w.load(ctx, c.Model, c.ID())
		differing := slices.DeleteFunc(c.Model.Stored(), func(f *model.Field) bool {
			was, compared := c.After[f.Name]
			return !compared || was == now.Values[f.Name]
		})
		switch {
		case !r.ok(err):
			return
		case c.After == nil:
			r.refuse(c.Model, now.Values, "exists again")
		case !c.IsFrozen && r.w.isFrozen(ctx, c.Model, now, r.validation):
			r.refuse(c.Model, now.Values, "has become final since")
		case !sameLines(now.Lines, c.LinesAfter):
			r.refuse(c.Model, now.Values, "has had lines added, removed or moved since")
		case len(differing) > 0:
			r.refuse(c.Model, now.Values, "was changed since", differing...)
		}
	}
}

// inBatches calls do with ids of one model at a time, until it fails.
func (r *reversion) inBatches(changes []Change, do func(*model.Model, []any) error) {
	ids := map[*model.Model][]any{}
	for _, c := range changes {
		ids[c.Model] = append(ids[c.Model], c.ID())
	}
	for m, all := range ids {
		for batch := range slices.Chunk(all, batchParams) {
			if r.fault != nil || !r.ok(do(m, batch)) {
				return
			}
		}
	}
}

// draft leaves the Writer seeing the records as they will be.
func (r *reversion) draft(ctx context.Context, done []Change) {
	w := r.w
	for _, c := range done {
		now := w.records[c.key()]
		d := &draft{Change: Change{Model: c.Model, Before: now, LinesBefore: w.lines[c.key()]}, validation: &validation{}, w: w}
		if c.Before != nil {
			version, exists := now[model.Version].(int64)
			if !exists {
				version = c.Before[model.Version].(int64) + 1 // that of its deletion
			}
			d.After = model.Record{}
			maps.Copy(d.After, now)
			maps.Copy(d.After, c.Before)
			d.After[model.Version], d.After[model.UpdatedAt] = version+1, w.stamp
		}
		r.drafts, w.records[c.key()] = append(r.drafts, d), d.After
		for _, line := range d.LinesBefore {
			if key := (recordKey{c.Model.Lines, idOf(line)}); w.records[key] == nil {
				w.records[key] = line
			}
		}
	}
	// Lines first, as their record adds them up.
	for i, d := range slices.Backward(r.drafts) {
		if d.After == nil {
			continue
		}
		for _, line := range done[i].LinesBefore {
			d.lines = append(d.lines, w.records[recordKey{d.Model.Lines, idOf(line)}])
		}
		d.LinesAfter = d.lines
		for _, f := range d.Model.Fields {
			if _, known := d.After[f.Name]; !known && f.Default != nil {
				d.After[f.Name] = d.eval(ctx, f, f.Default)
			}
		}
		d.compute(ctx)
	}
}

// check holds the records that will stay to today's rules.
func (r *reversion) check(ctx context.Context, done []Change) {
	for _, d := range r.drafts {
		for _, f := range d.Model.Fields {
			if f.Unique && d.Before[f.Name] != d.After[f.Name] {
				r.claim(fieldValue{f, d.Before[f.Name]}, false)
			}
		}
	}
	var going []Change
	for i, d := range r.drafts {
		if d.After == nil {
			going = append(going, d.Change)
			continue
		}
		found := len(r.obstacles)
		for _, f := range d.Model.Fields {
			r.checkValue(ctx, d, f)
		}
		if len(r.obstacles) > found { // the rules may read what is missing
			continue
		}
		d.assert(ctx, slices.Concat(d.Model.Asserts, r.settingRules(d.Model)))
		if r.ok(d.fault); len(d.problems) > 0 {
			r.refuse(d.Model, d.After, "would break a rule: "+tool.ForPeople(d.problems...))
		} else if !done[i].WasFrozen && r.w.isFrozen(ctx, d.Model, Row{d.After, d.lines}, r.validation) {
			r.refuse(d.Model, d.After, "has become final since")
		}
	}
	r.inBatches(going, func(m *model.Model, ids []any) error { return r.checkUnreferenced(ctx, m, ids) })
}

// settingRules are the asserts of the action that read a Single model. What a lock
// date has come to forbid can't be taken back either.
func (r *reversion) settingRules(m *model.Model) []model.Assert {
	if r.action == nil || m.Single || !slices.Contains(m.Actions, r.action) {
		return nil
	}
	return slices.DeleteFunc(r.action.Preconditions(), func(rule model.Assert) bool {
		return !slices.ContainsFunc(rule.That.Reads(), func(f *model.Field) bool { return f.Model.Single })
	})
}

func (r *reversion) checkValue(ctx context.Context, d *draft, f *model.Field) {
	v := d.After[f.Name]
	if _, err := f.Parse(v); err != nil || v == nil && f.Required && f.Kind != model.Sequence {
		r.refuse(d.Model, d.After, "would get a value that its module no longer allows", f)
		return
	}
	if v == nil || v == d.Before[f.Name] {
		return
	}
	if f.Kind == model.Ref {
		if target, err := r.w.find(ctx, f.To, v.(string)); r.ok(err) && target == nil {
			r.refuse(d.Model, d.After, fmt.Sprintf("would refer to the %s %s, which was deleted since", f.To.Noun(), v), f)
		}
	}
	if _, freed := r.claims[fieldValue{f, v}]; f.Unique && !freed {
		holders, err := selectRecords(ctx, r.w.tx, d.Model, f.Column()+` = $1`, v)
		if r.ok(err) && len(holders) > 0 {
			r.refuse(d.Model, holders[0], fmt.Sprintf("has taken a unique value that the %s %s would get back", d.Model.Noun(), d.ID()), f)
		}
	}
}

// checkUnreferenced finds the records that would still refer to those that go.
func (r *reversion) checkUnreferenced(ctx context.Context, m *model.Model, going []any) error {
	for _, f := range m.ReferencedBy {
		var args params
		where := fmt.Sprintf(`%s IN (%s) LIMIT %d`, f.Column(), args.add(going...), len(r.drafts)+maxObstacles)
		referrers, err := selectRecords(ctx, r.w.tx, f.Model, where, args...)
		if err != nil {
			return err
		}
		for _, referrer := range referrers {
			if next, known := r.w.records[recordKey{f.Model, idOf(referrer)}]; !known || next[f.Name] == referrer[f.Name] {
				r.refuse(f.Model, referrer, fmt.Sprintf("refers to the %s %s, which the undo would delete", m.Noun(), referrer[f.Name]), f)
			}
		}
	}
	return nil
}

// store first empties the refs and unique values that change, so that the deletes,
// the inserts and the updates meet no constraint on the way.
func (r *reversion) store(ctx context.Context, done []Change) {
	w := r.w
	var loosened []Change
	byVerb := map[tool.Verb][]Change{}
	for _, d := range r.drafts {
		w.log = append(w.log, d.Change)
		loose := r.loosen(d)
		if !maps.Equal(loose, d.Before) {
			loosened = append(loosened, Change{Model: d.Model, Before: d.Before, After: loose})
		}
		byVerb[d.Verb()] = append(byVerb[d.Verb()], Change{Model: d.Model, Before: loose, After: d.After})
	}
	byVerb[tool.Updates] = append(byVerb[tool.Updates], linkAfterwards(byVerb[tool.Creates])...)
	r.ok(w.flush(ctx, loosened))
	r.inBatches(byVerb[tool.Deletes], func(m *model.Model, ids []any) error {
		var args params
		query := `DELETE FROM ` + m.Table() + ` WHERE id IN (` + args.add(ids...) + `)`
		_, err := w.tx.Exec(ctx, query, args...)
		return err
	})
	if r.fault != nil || !r.ok(w.flush(ctx, byVerb[tool.Creates])) || !r.ok(w.flush(ctx, byVerb[tool.Updates])) {
		return
	}
	for i, d := range r.drafts {
		if r.fault == nil && !sameLines(d.LinesBefore, d.LinesAfter) {
			r.ok(w.storePositions(ctx, d.Model.Lines, d.LinesAfter))
		}
		if stage := done[i].Stage; r.fault == nil && stage != 0 {
			_, r.fault = w.tx.Exec(ctx, `UPDATE `+d.Model.Table()+` SET `+model.StageColumn+` = $1 WHERE id = $2`, stage, d.ID())
		}
	}
}

func (r *reversion) loosen(d *draft) model.Record {
	loose := maps.Clone(d.Before)
	for _, f := range d.Model.Fields {
		id, _ := loose[f.Name].(string)
		target, known := r.w.records[recordKey{f.To, id}]
		dangles := known && target == nil && f != d.Model.Parent
		if dangles || f.Unique && d.Verb() == tool.Updates && loose[f.Name] != d.After[f.Name] {
			loose[f.Name] = nil
		}
	}
	return loose
}
