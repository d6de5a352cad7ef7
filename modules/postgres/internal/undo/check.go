package undo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/show"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// A table is a change of the write, with the table as it is now.
type table struct {
	*capture.Change
	now *reach.Relation
	// kept has the present position of each of the change's columns.
	kept []int
	// view shows no masked column, as the images have only real values.
	view show.View
	rows []row
}

// A row is one that the write changed. Its values are those of the change's columns.
type row struct {
	capture.Images
	before, after capture.Values
	// present is what the write left, as it is now, if that was found.
	present *version
}

type version struct {
	tableoid, ctid string
	record         capture.Record
	values         capture.Values
}

func (u *undoing) relation(name policy.Name) (*reach.Relation, error) {
	now, err := u.definitions.Relation(u.tx, name)
	if err == nil && now == nil {
		err = &Conflict{Reason: "the table " + name.String() + " no longer exists"}
	}
	return now, err
}

func (u *undoing) open(c *capture.Change) (*table, error) {
	now, err := u.relation(c.Table)
	if err != nil {
		return nil, err
	}
	t := &table{Change: c, now: now, view: u.viewOf(c, now)}
	for _, column := range c.Columns {
		if t.kept = append(t.kept, now.Position(column.Name)); now.Position(column.Name) < 0 {
			return nil, &Conflict{Reason: fmt.Sprintf("the column %s of %s no longer exists", column.Name, c.Table)}
		}
	}
	for _, r := range c.Rows {
		if r.Before != r.After {
			t.rows = append(t.rows, row{Images: r.Images, before: r.Before.Values(), after: r.After.Values()})
		}
	}
	return t, nil
}

func (u *undoing) viewOf(c *capture.Change, now *reach.Relation) show.View {
	unmasked, shown := *c, u.shown(u.targets[c.Table], now)
	unmasked.Hidden = slices.DeleteFunc(reach.Names(c.Columns), func(column string) bool {
		return shown[column] == sqlquote.Identifier(capture.Alias, column)
	})
	return show.Of(&unmasked)
}

// check adds a problem for each row that is no longer as the write left it.
//
// A row may differ only in what a trigger stamps, as after the undo of a later write. Which
// columns those are shows when the row is set to its image: they don't take the value. If
// any other differs, all is rolled back anyway.
func (u *undoing) check(t *table, problems *show.Problems) error {
	taken, err := u.locate(t)
	if err != nil {
		return err
	}
	probe := edit{table: t}
	for _, r := range t.rows {
		if r.present != nil && u.differing(t, r.after, r.present.values) != nil {
			probe.updates = append(probe.updates, update{r.present, r.after})
		}
	}
	if len(probe.updates) > 0 && t.now.MayUpdate {
		err = u.probe(probe)
	}
	for _, r := range t.rows {
		if text := u.fault(t, r, taken); text != "" {
			problems.Add(t.Table, t.view.Name(cmp.Or(r.After, r.Before), "", nil), text)
		}
	}
	// That Postgres refuses the probe is one more sign of later work, which the rows tell better.
	if e, refused := errors.AsType[*pgexec.ServerError](err); refused && !e.MetLock() {
		return conflict(changedSince, problems)
	}
	return err
}

// probe makes the edit if a trigger could have a say in it.
func (u *undoing) probe(e edit) error {
	to, err := u.definitions.Of(u.tx, []policy.Write{e.write()}, false)
	if err != nil || !to.Triggers {
		return err
	}
	_, _, err = u.enforce([]edit{e}, false)
	return err
}

func (u *undoing) fault(t *table, r row, taken map[string][]*version) string {
	switch {
	case r.Verb() == tool.Deletes && len(t.key()) > 0 && len(taken[r.before.At(t.key()).Text()]) > 0:
		return "a row with this key exists again"
	case r.Verb() == tool.Deletes:
		return ""
	case r.present == nil && len(t.key()) == 0:
		return "this row has been changed or deleted since"
	case r.present == nil:
		return "this row has been deleted since, or given another key"
	}
	if text := u.differences(t, "%s was %s after the write, and is %s now", r.after, r.present.values); text != "" {
		return text
	}
	// What a column that was added since holds would be deleted too.
	for i, value := range r.present.record.Values() {
		if c := t.now.Columns[i]; r.Verb() == tool.Creates && !slices.Contains(t.kept, i) && value != nil && c.Default == "" {
			return "it has since been given a value for " + c.Name
		}
	}
	return ""
}

// differences words each by format, as show.Difference does.
func (u *undoing) differences(t *table, format string, was, is capture.Values) string {
	var parts []string
	for _, i := range u.differing(t, was, is) {
		parts = append(parts, show.Difference(format, t.Columns[i].Name, t.view, t.view, t.view.Visible(was), t.view.Visible(is)))
	}
	return strings.Join(slices.Compact(parts), ", ")
}

// differing has the positions of the columns that count, and in which two images of a row differ.
func (u *undoing) differing(t *table, was, is capture.Values) (positions []int) {
	for i, c := range t.Columns {
		if !c.Generated && !slices.Contains(u.varying[t.Table], c.Name) && !capture.Same(was[i], is[i]) {
			positions = append(positions, i)
		}
	}
	return positions
}

// key has the positions of the present key among the change's columns, if it has them all.
func (t *table) key() []int {
	if key := t.Positions(t.now.Key); !slices.Contains(key, -1) {
		return key
	}
	return nil
}

// identity has the positions of the columns by which a row is found. Without a key those
// are all that a trigger is not likely to have stamped.
func (u *undoing) identity(t *table) (positions []int) {
	if key := t.key(); len(key) > 0 {
		return key
	}
	for i, c := range t.Columns {
		stamp := t.now.Triggers != 0 && (strings.HasPrefix(c.Type, "timestamp") || c.Type == "date") || slices.Contains(u.varying[t.Table], c.Name)
		if !stamp && !c.Generated {
			positions = append(positions, i)
		}
	}
	return positions
}

// locate finds and locks the rows that the write left. It returns the other rows that it
// met, by their identity.
func (u *undoing) locate(t *table) (others map[string][]*version, err error) {
	identity, keyed := u.identity(t), len(t.key()) > 0
	lookup := capture.Lookup{Columns: t.columnsAt(identity)}
	for _, r := range t.rows {
		if r.after != nil {
			lookup.Rows = append(lookup.Rows, r.after.At(identity))
		} else if keyed {
			lookup.Rows = append(lookup.Rows, r.before.At(identity))
		}
	}
	if len(lookup.Rows) == 0 {
		return nil, nil
	}
	condition := "true"
	if keyed {
		condition = lookup.Condition()
	} else if len(identity) > 0 {
		// Not every type has an equality, and NULL must match NULL.
		item, values := lookup.Item()
		condition = fmt.Sprintf("%s IN (SELECT ROW(%s)::text FROM %s)", capture.RecordOf(reach.Names(lookup.Columns)), strings.Join(values, ", "), item)
	}
	sql := fmt.Sprintf("SELECT t.tableoid, t.ctid, %s FROM %s AS t WHERE %s", capture.RecordOf(reach.Names(t.now.Columns)), t.now.Item(), condition)
	if t.now.MayUpdate {
		sql += " FOR NO KEY UPDATE"
	}
	found, err := u.tx.Rows(pgexec.Query{SQL: sql, MaxBytes: 2 * capture.MaxBytes})
	if err != nil {
		return nil, err
	}
	whole := map[string][]*version{}
	others = map[string][]*version{}
	for _, values := range found {
		v := &version{tableoid: values[0], ctid: values[1], record: capture.Record(values[2])}
		v.values = v.record.Values().At(t.kept)
		whole[v.values.Text()] = append(whole[v.values.Text()], v)
	}
	// Among twins, one that is just as it was left comes first.
	for i := range t.rows {
		t.rows[i].present = take(whole, t.rows[i].after, t.rows[i].after)
	}
	for _, twins := range whole {
		for _, v := range twins {
			others[v.values.At(identity).Text()] = append(others[v.values.At(identity).Text()], v)
		}
	}
	for i, r := range t.rows {
		if r.present == nil && r.after != nil {
			t.rows[i].present = take(others, r.after.At(identity), r.after)
		}
	}
	return others, nil
}

// relocate finds the rows of a table that has passed its check once more.
func (u *undoing) relocate(t *table) error {
	_, err := u.locate(t)
	if err == nil && slices.ContainsFunc(t.rows, func(r row) bool { return r.after != nil && r.present == nil }) {
		return &Conflict{Reason: "triggers would change the rows of " + t.Table.String() + " before they are put back"}
	}
	return err
}

// take returns the version with an identity that is most like an image.
func take(versions map[string][]*version, identity, image capture.Values) *version {
	text := identity.Text()
	twins := versions[text]
	if image == nil || len(twins) == 0 {
		return nil
	}
	best, fewest := 0, len(image)
	for i := 0; i < len(twins) && fewest > 0; i++ {
		differing := 0
		for j, value := range image {
			if !capture.Same(value, twins[i].values[j]) {
				differing++
			}
		}
		if differing < fewest {
			best, fewest = i, differing
		}
	}
	twins[0], twins[best], versions[text] = twins[best], twins[0], twins[1:]
	return twins[0]
}

// columnsAt takes positions among the change's columns, and gives those as they are now.
func (t *table) columnsAt(positions []int) []reach.Column {
	columns := make([]reach.Column, len(positions))
	for i, position := range positions {
		columns[i] = t.now.Columns[t.kept[position]]
	}
	return columns
}
