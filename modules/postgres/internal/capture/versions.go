package capture

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
)

// A place is where a version of a row is stored.
type place struct{ table, ctid string }

// A version is one of a row.
type version struct {
	place
	// xid is the xmax of an old one, and the xmin of a new one.
	xid string
	// next is the ctid of an old one's latest version, or its own. It is empty if the
	// role may not read that partition by its name.
	next          string
	record, shown Record
}

const versionColumns = 6

// currtid2 follows a row's updates, whatever became of its key.
const nextVersion = `CASE WHEN has_table_privilege(t.tableoid, 'SELECT') THEN currtid2(t.tableoid::regclass::text, t.ctid)::text ELSE '' END`

// read finds the statement's versions where the lookups lead, or without any in the whole table.
func (f *finder) read(lookups []Lookup) error {
	counts := f.change.Counts
	var old map[place]*version
	if counts.Updated+counts.Deleted > 0 && f.hasCursor {
		var err error
		if old, err = f.readOld(lookups); err != nil {
			return err
		}
	}
	// A row that was only locked has an xmax too, and is still there.
	places := Lookup{Columns: []reach.Column{reach.Place()}}
	for _, v := range old {
		places.Rows = append(places.Rows, Values{new(cmp.Or(v.next, v.ctid))})
	}
	present := map[place]*version{}
	if len(old) > 0 {
		if err := f.readInto(present, false, places.Condition()); err != nil {
			return err
		}
	}
	maps.DeleteFunc(old, func(at place, _ *version) bool { _, still := present[at]; return still })
	var err error
	if f.gone, err = f.ours(old, true); err != nil {
		return err
	}
	f.lost = len(old) - len(f.gone)
	if err := f.keepMade(present); err != nil || int64(len(f.made)) >= counts.Inserted+counts.Updated {
		return err
	}
	for _, condition := range conditions(lookups, f.mayBeOurs("xmin")) {
		if err := f.readInto(present, false, condition); err != nil {
			return err
		}
	}
	return f.keepMade(present)
}

func (f *finder) keepMade(present map[place]*version) (err error) {
	maps.DeleteFunc(present, func(at place, _ *version) bool { return f.written[at] })
	if f.made, err = f.ours(present, false); err != nil || !f.partial || len(f.made) == 0 {
		return err
	}
	// What the cursor sees, an earlier statement has made.
	places, earlier := Lookup{Columns: []reach.Column{reach.Place()}}, map[place]*version{}
	for _, v := range f.made {
		places.Rows = append(places.Rows, Values{&v.ctid})
	}
	err = f.readInto(earlier, true, places.Condition())
	f.made = slices.DeleteFunc(f.made, func(v *version) bool { _, seen := earlier[v.place]; return seen })
	return err
}

// readOld returns the versions from before the statement that it may have ended.
func (f *finder) readOld(lookups []Lookup) (map[place]*version, error) {
	// Where a key leads, a version that another transaction ended is the sign of a race.
	ended := "t.xmax <> '0'"
	if lookups == nil {
		// A row that others hold a share of has the id of a multixact.
		ended = fmt.Sprintf("(%s OR mxid_age(t.xmax) BETWEEN 1 AND mxid_age('1') - %d)", f.mayBeOurs("xmax"), f.multixacts)
	}
	old, counts := map[place]*version{}, f.change.Counts
	for range maxDepth {
		found := map[place]*version{}
		for _, condition := range conditions(lookups, ended) {
			if err := f.readInto(found, true, condition); err != nil {
				return nil, err
			}
		}
		maps.DeleteFunc(found, func(at place, _ *version) bool { _, known := old[at]; return known })
		if maps.Copy(old, found); lookups == nil || int64(len(old)) >= counts.Updated+counts.Deleted {
			break
		}
		if lookups = f.cascaded(map[*reach.Table][]*version{f.table: slices.Collect(maps.Values(found))}); lookups == nil {
			break
		}
	}
	return old, nil
}

func conditions(lookups []Lookup, filter string) (each []string) {
	if lookups == nil {
		return []string{filter}
	}
	for _, l := range lookups {
		each = append(each, l.Condition()+" AND "+filter)
	}
	return each
}

// mayBeOurs is a condition on xmin or xmax. A function that catches errors writes under
// the ids of subtransactions, which come after the transaction's own.
func (f *finder) mayBeOurs(column string) string {
	if f.open {
		return "age(t." + column + ") BETWEEN -1000000 AND 0"
	}
	return "age(t." + column + ") = 0"
}

// readInto adds the versions that meet a condition, as of before the statement or now.
func (f *finder) readInto(versions map[place]*version, past bool, condition string) error {
	xid, next, room := "xmin", "''", MaxBytes-f.bytes
	if past {
		xid, next = "xmax", nextVersion
	}
	record, shown := RecordOf(reach.Names(f.table.Columns)), cmp.Or(f.shown, "''")
	if f.change.Cause == tool.CauseTrigger {
		// The statement itself may have written to its other partitions.
		condition += " AND t.tableoid = ANY (" + oidArray(f.table.Stores) + ")"
	}
	from := fmt.Sprintf("%s AS %s WHERE %s", f.table.Item(), Alias, condition)
	sql := fmt.Sprintf("SELECT t.tableoid AS c, t.ctid AS c, t.%s AS c, %s AS c, %s AS c, %s AS c FROM %s", xid, next, record, shown, from)
	if f.change.Counts.Total() > fewRows {
		// The server holds all of a past query's rows in memory, so it must stop at the limit too.
		sql = fmt.Sprintf(`SELECT o AS c, p AS c, x AS c, n AS c, CASE WHEN fits THEN r ELSE '' END AS c, CASE WHEN fits THEN s ELSE '' END AS c
			FROM (SELECT *, sum(octet_length(r)) OVER (ROWS UNBOUNDED PRECEDING) <= %d AS fits FROM (%s OFFSET 0) AS v (o, p, x, n, r, s)) AS v`, room, sql)
	}
	// There is space for what a person sees, for escapes, and for the markup of each row.
	q := pgexec.Query{SQL: sql, MaxBytes: 3*room + 256*MaxRows}
	add := func(row [][]byte) {
		if room -= len(row[4]); len(row[4]) == 0 {
			room = -1
		} else if room >= 0 {
			v := &version{place{string(row[0]), string(row[1])}, string(row[2]), string(row[3]), Record(row[4]), Record(row[5])}
			versions[v.place] = v
		}
	}
	var err error
	if past {
		err = f.eachPast(q, versionColumns, add)
	} else {
		err = f.tx.Each(q, add)
	}
	if errors.Is(err, pgexec.ErrTooLarge) || err == nil && room < 0 {
		return errTooLarge
	}
	return ownError(err)
}

const fewRows = 16

// ownXIDs takes xids, the transaction's xid8, and how many multixacts are new. A version
// that is gone was ended by this transaction, or by one that has committed; one that is
// there was made so. So an id that is still in progress is ours.
const ownXIDs = `SELECT x FROM unnest($1::xid[]) AS x WHERE EXISTS (SELECT FROM (
		SELECT x WHERE mxid_age(x) NOT BETWEEN 1 AND $3
		UNION ALL
		SELECT xid FROM pg_get_multixact_members(CASE WHEN mxid_age(x) BETWEEN 1 AND $3 THEN x END) WHERE mode IN ('upd', 'nokeyupd')
	) AS member (id) WHERE CASE WHEN age(id) BETWEEN -1000000 AND 0 THEN pg_xact_status(($2::int8 - age(id))::text::xid8) = 'in progress' END)`

// ours returns the versions whose xid is the transaction's, in the order of their places.
func (f *finder) ours(versions map[place]*version, ended bool) ([]*version, error) {
	own := map[string]bool{f.xid: true}
	var others []string
	for _, v := range versions {
		if _, known := own[v.xid]; !known && (f.open || ended && f.newMultixacts > 0) {
			own[v.xid], others = false, append(others, v.xid)
		}
	}
	if len(others) > 0 {
		multixacts := int64(0)
		if ended {
			multixacts = f.newMultixacts
		}
		rows, err := f.query(pgexec.Query{SQL: ownXIDs, Params: []string{"{" + strings.Join(others, ",") + "}", f.Transaction, fmt.Sprint(multixacts)}})
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			own[row[0]] = true
		}
	}
	kept := slices.DeleteFunc(slices.Collect(maps.Values(versions)), func(v *version) bool { return !own[v.xid] })
	slices.SortFunc(kept, func(a, b *version) int { return cmp.Or(cmp.Compare(a.table, b.table), cmp.Compare(a.ctid, b.ctid)) })
	return kept, nil
}
