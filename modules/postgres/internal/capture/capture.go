// Package capture finds the rows that a statement has changed, before and after, in the
// statement's own transaction. It needs no trigger, no extension and no right but SELECT.
//
// Postgres's statistics for the transaction say how many rows each table gained and lost.
// The new ones carry the transaction's id in xmin. The old ones carry it in xmax, and are
// still seen by a cursor that was opened before the statement.
//
// Keys that the statement returns, and foreign keys, only say where to look first. If the
// rows found there are fewer than Postgres counted, the whole table is searched. If they still
// don't add up, the table's rows are Missing. So a change is never shown in part.
//
// A plain write that nobody is shown takes a Shortcut.
package capture

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
	"github.com/gatehouse/gatehouse/policy"
)

// The most that one transaction's rows may be, before and after together.
const (
	MaxRows  = 100_000
	MaxBytes = 64 << 20
)

// ErrRedefined is a table that is no longer as its reach.Reach has it.
var ErrRedefined = errors.New("a table was redefined")

// ErrNoCounts is a server that keeps no statistics.
var ErrNoCounts = errors.New("the server has track_counts off")

// A QueryError is the failure of a query of ours, which has ended the transaction. It
// says nothing of the statement, and so hides that it is a *pgexec.ServerError.
type QueryError struct{ SQLState string }

func (e *QueryError) Error() string {
	return "Postgres refused to read them back (SQLSTATE " + e.SQLState + ")"
}

// Options say how much a Recorder looks at.
type Options struct {
	// OnlyCounts, if set, is why no rows are read.
	OnlyCounts string
	// TriggerRows asks for the rows of the tables beyond the statement's reach too.
	TriggerRows bool

	// Shown, if set, gives the SQL for each column that a person may see, from the alias Alias.
	// target is the relation that the statement writes to.
	Shown func(target policy.Name, table *reach.Relation) map[string]string

	// Continues says that the transaction has written before.
	Continues bool

	// Races counts the earlier tries that ended in a *RaceError.
	Races int
}

// A Recorder records the statements of one transaction.
type Recorder struct {
	Options
	tx *pgexec.Tx

	// Transaction is its id as an xid8, and xid the same as rows have it.
	Transaction, xid string
	// multixacts is how many there had been when it began.
	multixacts int64
	hasCursor  bool

	// written has the places of the rows that its statements have left.
	// partial says that it lacks some, as not all rows were read.
	written     map[place]bool
	partial     bool
	rows, bytes int
}

// New returns a recorder that has sent nothing.
func New(tx *pgexec.Tx, options Options) *Recorder {
	return &Recorder{Options: options, tx: tx, written: map[place]bool{}, partial: options.Continues}
}

// Record has run do one statement, and returns what that changed. run says where it
// expects the changed rows of a table.
func (r *Recorder) Record(to *reach.Reach, run func() (map[*reach.Table][]Lookup, error)) (Step, error) {
	r.renewCursor(r.OnlyCounts == "" && (to.Open || r.partial || slices.ContainsFunc(to.Tables, func(t *reach.Table) bool { return t.Write.Updates || t.Write.Deletes })))
	before, err := r.readState(to, "0")
	switch {
	case err != nil:
		return Step{}, err
	case !before.Counted:
		return Step{}, ErrNoCounts
	case r.Transaction == "":
		r.Transaction, r.xid, r.multixacts = before.Transaction, before.XID, before.Multixacts
	}
	lookups, err := run()
	if err != nil {
		return Step{}, err
	}
	// The statement's locks now keep the definitions as they are.
	after, err := r.readState(to, reach.VersionOf(oidArray(to.Relations)))
	if err != nil {
		return Step{}, err
	} else if after.Version != to.Version {
		return Step{}, ErrRedefined
	}
	s := search{Recorder: r, open: to.Open, newMultixacts: after.Multixacts - r.multixacts, lookups: lookups, gone: map[*reach.Table][]*version{}, made: map[*reach.Table][]*version{}}
	changes, err := s.changes(to, after.since(before))
	r.partial = r.partial || slices.ContainsFunc(changes, func(c Change) bool { return c.Missing != "" })
	return Step{changes, Clock{after.Start, after.End}}, err
}

func (s *search) changes(to *reach.Reach, changed map[uint32]tableState) (changes []Change, err error) {
	for _, t := range to.Tables {
		c := Change{Table: t.QualifiedName(), Cause: tool.CauseWrite, Write: t.Write, FiresTriggers: t.FiresTriggers}
		for _, oid := range t.Stores {
			c.Counts = c.Counts.Plus(1, changed[oid].Counts)
			delete(changed, oid)
		}
		if t.Write.Target == (policy.Name{}) {
			c.Cause = tool.CauseCascade
		}
		if c.Counts.Total() > 0 {
			if err := s.fill(&c, t, s.lookups[t]); err != nil {
				return nil, err
			}
			changes = append(changes, c)
		}
	}
	others, err := s.triggerChanges(changed)
	return append(changes, others...), err
}

func (s *search) triggerChanges(changed map[uint32]tableState) (changes []Change, err error) {
	counts, stores := map[policy.Name]Counts{}, map[policy.Name][]uint32{}
	for oid, t := range changed {
		counts[t.Root], stores[t.Root] = counts[t.Root].Plus(1, t.Counts), append(stores[t.Root], oid)
	}
	for _, name := range slices.SortedFunc(maps.Keys(counts), func(a, b policy.Name) int { return cmp.Compare(a.String(), b.String()) }) {
		c := Change{Table: name, Cause: tool.CauseTrigger, Counts: counts[name]}
		if c.OnlyCount(); s.TriggerRows {
			// Its definition has no Version that was checked, so it must not be a cached one.
			relation, err := new(reach.Cache).Relation(s.tx, name)
			if err == nil && relation != nil {
				c.Missing = ""
				t := &reach.Table{Relation: relation, Stores: stores[name]}
				err = s.fill(&c, t, s.referredTo(t))
			}
			if err != nil {
				return nil, ownError(err)
			}
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// A state is that of the transaction.
type state struct {
	Transaction, XID    string
	Multixacts, Version int64
	Start, End          time.Time
	Counted             bool
	Tables              []tableState
}

type tableState struct {
	OID uint32
	// Root is the table of which it is a partition, or else itself. It is only read for an open reach.
	Root policy.Name
	Counts
}

// since leaves out the tables that have not changed. A backend's statistics may
// include earlier transactions, so only a difference tells.
func (s state) since(before state) map[uint32]tableState {
	earlier, changed := map[uint32]Counts{}, map[uint32]tableState{}
	for _, t := range before.Tables {
		earlier[t.OID] = t.Counts
	}
	for _, t := range s.Tables {
		if t.Counts = t.Plus(-1, earlier[t.OID]); t.Total() > 0 {
			changed[t.OID] = t
		}
	}
	return changed
}

func (r *Recorder) readState(to *reach.Reach, version string) (s state, err error) {
	tables, root := `SELECT unnest(`+oidArray(to.Relations)+`)`, "NULL"
	if to.Open {
		tables = `SELECT oid FROM pg_class WHERE relkind = 'r' AND relpersistence <> 't' AND oid >= 16384`
		root = `(SELECT json_build_object('schema', nspname, 'name', relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
			WHERE c.oid = coalesce(pg_partition_root(t.oid), t.oid))`
	}
	// Asking for the id first makes it the one that age() counts from.
	rows, err := r.query(pgexec.Query{KeepPlan: true, SQL: `SELECT json_build_object('transaction', pg_current_xact_id()::text,
		'xid', pg_current_xact_id()::xid::text, 'multixacts', mxid_age('1'), 'start', now(), 'end', clock_timestamp(), 'counted', current_setting('track_counts')::bool, 'version', ` + version + `,
		'tables', ARRAY(SELECT json_build_object('oid', t.oid::int8, 'root', ` + root + `, 'inserted', i, 'updated', u, 'deleted', d)
			FROM (SELECT oid, pg_stat_get_xact_tuples_inserted(oid), pg_stat_get_xact_tuples_updated(oid), pg_stat_get_xact_tuples_deleted(oid)
				FROM (` + tables + `) AS r (oid) OFFSET 0) AS t (oid, i, u, d) WHERE i + u + d > 0))`})
	if err != nil {
		return s, err
	}
	if err := json.Unmarshal([]byte(rows[0][0]), &s); err != nil {
		return s, fmt.Errorf("read the transaction's statistics: %w", err)
	}
	return s, nil
}

func (r *Recorder) query(q pgexec.Query) ([][]string, error) {
	rows, err := r.tx.Rows(q)
	return rows, ownError(err)
}

func ownError(err error) error {
	if e, ok := errors.AsType[*pgexec.ServerError](err); ok && !e.EndsLongTransaction() {
		return &QueryError{e.SQLState}
	}
	return err
}

// oidArray writes the oids into the text, so that a connection can keep one plan for it.
func oidArray(oids []uint32) string {
	texts := make([]string, len(oids))
	for i, oid := range oids {
		texts[i] = strconv.FormatUint(uint64(oid), 10)
	}
	return `'{` + strings.Join(texts, ",") + `}'::oid[]`
}
