package capture

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
)

const (
	// A search of a whole table holds the statement's locks, so it is bounded. What a
	// trigger changes is often a log, which grows, and which every write would search.
	maxSearchedBytes        = 1 << 30
	maxSearchedTriggerBytes = 8 << 20

	// maxDepth bounds the lookups for a foreign key from a table to itself.
	maxDepth = 20

	// MaxRaces bounds the tries of a statement whose rows others keep changing.
	MaxRaces = 8
)

// A RaceError is a statement that changed a row which another transaction had changed
// after the cursor was opened. That version of the row can't be read any more. The
// transaction must be rolled back, and can be tried again, with Locks as its first queries.
type RaceError struct{ Locks []pgexec.Query }

func (*RaceError) Error() string { return "other transactions keep changing its rows" }

// A missing is why a table's rows are not captured.
type missing string

func (m missing) Error() string { return string(m) }

var errTooLarge = missing(fmt.Sprintf("the change is past the limit of %d rows or %d MiB", MaxRows, MaxBytes>>20))

// A search finds the rows of one statement.
type search struct {
	*Recorder
	open bool
	// newMultixacts is how many were made while the transaction ran.
	newMultixacts int64

	lookups map[*reach.Table][]Lookup
	// gone has the old rows of the tables that are done, and made their new ones.
	gone, made map[*reach.Table][]*version
}

// fill gives a change its rows, or else says why they are missing.
func (s *search) fill(c *Change, t *reach.Table, lookups []Lookup) error {
	c.Columns, c.Key = t.Columns, t.Key
	f := &finder{search: s, table: t, change: c}
	if s.Shown != nil {
		f.shown, c.Hidden = ShownOf(reach.Names(t.Columns), s.Shown(t.Write.Target, t.Relation))
		c.Masked = f.shown != ""
	}
	err := f.find(lookups)
	if why, ok := errors.AsType[missing](err); ok {
		c.Missing, c.Columns, c.Key = string(why), nil, nil
		return nil
	} else if err != nil {
		return err
	}
	s.gone[t], s.made[t], c.Rows = f.gone, f.made, f.pair()
	s.rows += len(c.Rows)
	for _, v := range slices.Concat(f.gone, f.made) {
		s.bytes += len(v.record)
	}
	for _, v := range f.made {
		s.written[v.place] = true
	}
	return nil
}

// A finder finds the rows of one table.
type finder struct {
	*search
	table  *reach.Table
	change *Change
	// shown is the SQL for the record that a person sees, if that differs.
	shown string

	// gone are the versions of rows that the statement ended, and made those that it left.
	gone, made []*version
	// lost counts the versions that were looked at, and that another transaction has ended.
	lost int
}

func (f *finder) find(lookups []Lookup) error {
	switch {
	case f.OnlyCounts != "":
		return missing(f.OnlyCounts)
	case !f.table.MaySelect:
		return missing("the database role may not read it")
	case len(f.table.Columns) == 0:
		return missing("it has no columns")
	case int64(f.rows)+f.change.Counts.Total() > MaxRows:
		return errTooLarge
	}
	lookups = slices.Concat(lookups, f.cascaded(f.search.gone))
	if len(lookups) > 0 {
		if err := f.read(lookups); err != nil || f.complete() {
			return err
		}
	}
	// Rows that are not where they were expected are most often those of a race. With them
	// locked, a second try costs less than a search, which would not find them either.
	if f.Races == 0 && f.lost > 0 && f.change.Cause != tool.CauseTrigger {
		return f.race(lookups)
	}
	if err := f.checkSize(); err != nil {
		return err
	}
	if err := f.read(nil); err != nil || f.complete() {
		return err
	}
	// A version that the statement both made and ended is seen neither before nor after.
	counts := f.change.Counts
	unexplained := int64(len(f.made)-len(f.gone)) - (counts.Inserted - counts.Deleted)
	switch {
	case f.table.RowSecurity && (f.lost == 0 || f.Races >= MaxRaces):
		return missing("row security hides some of its rows from the database role")
	case unexplained == 0:
		return nil
	case unexplained > 0:
		return f.race(lookups)
	}
	return missing("its rows don't add up to those that Postgres counted")
}

// complete reports whether the versions found are all that Postgres counted.
func (f *finder) complete() bool {
	c := f.change.Counts
	return int64(len(f.gone)) == c.Updated+c.Deleted && int64(len(f.made)) == c.Inserted+c.Updated
}

// cascaded returns lookups for the rows that refer to those that are gone.
func (f *finder) cascaded(gone map[*reach.Table][]*version) (lookups []Lookup) {
	for _, c := range f.table.Cascades {
		if len(gone[c.From]) > 0 {
			lookups = append(lookups, linked(c.From, c.Referenced, gone[c.From], c.Columns))
		}
	}
	return lookups
}

// referredTo returns lookups for the rows of a table that the statement's own rows refer to. A
// trigger often keeps a count or a sum there.
func (s *search) referredTo(table *reach.Table) (lookups []Lookup) {
	for _, key := range table.Referrers {
		for t := range s.gone {
			if t.OID == key.Table {
				lookups = append(lookups, linked(t, key.Columns, slices.Concat(s.gone[t], s.made[t]), key.Referenced))
			}
		}
	}
	return lookups
}

// linked is the lookup for rows whose columns to have the values of the columns of some versions.
func linked(table *reach.Table, columns []string, versions []*version, to []string) Lookup {
	// A value is read as the type that it came from.
	l, positions := Lookup{Columns: table.ColumnsNamed(columns)}, make([]int, len(columns))
	for i, column := range columns {
		l.Columns[i].Name, positions[i] = to[i], table.Position(column)
	}
	for _, v := range versions {
		l.Rows = append(l.Rows, v.record.Values().At(positions))
	}
	return l
}

func (f *finder) checkSize() error {
	limit := int64(maxSearchedBytes)
	if f.change.Cause == tool.CauseTrigger {
		limit = maxSearchedTriggerBytes
	}
	rows, err := f.query(pgexec.Query{KeepPlan: true, Params: []string{fmt.Sprint(f.table.OID)}, SQL: `SELECT coalesce(sum(pg_relation_size(oid)), 0)
		FROM (SELECT $1::oid UNION SELECT relid FROM pg_partition_tree($1::oid)) AS t (oid)`})
	if err != nil {
		return err
	}
	if size, err := strconv.ParseInt(rows[0][0], 10, 64); err != nil || size <= limit {
		return err
	}
	return missing(fmt.Sprintf("they could only be found by searching the whole table, which is over %d MiB", limit>>20))
}

// race asks for another try, in which the rows are locked before the cursor is opened.
func (f *finder) race(lookups []Lookup) error {
	race := new(RaceError)
	if f.Races >= MaxRaces || f.change.Cause == tool.CauseTrigger {
		return missing(race.Error())
	}
	if key := f.table.Key; len(key) > 0 && len(f.made) > 0 {
		l := Lookup{Columns: f.table.ColumnsNamed(key)}
		for _, v := range f.made {
			l.Rows = append(l.Rows, v.record.Values().At(f.change.Positions(key)))
		}
		lookups = []Lookup{l}
	}
	for _, l := range lookups {
		if f.table.MayUpdate {
			race.Locks = append(race.Locks, pgexec.Query{SQL: fmt.Sprintf("SELECT FROM %s AS %s WHERE %s FOR NO KEY UPDATE", f.table.Item(), Alias, l.Condition())})
		}
	}
	return race
}
