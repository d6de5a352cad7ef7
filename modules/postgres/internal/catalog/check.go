package catalog

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// A stamp is a sum over rows of a system catalog. Each row adds a hash of the
// transaction that wrote it, so a change shows even if it was changed back.
// VACUUM and ANALYZE write in place, and don't count.
const (
	rowStamp = `pg_catalog.hashtext(xmin::text)`
	sumOf    = `(SELECT coalesce(pg_catalog.sum(`
	stampOf  = sumOf + rowStamp + `), 0) FROM pg_catalog.`

	// Renaming a schema writes no row of the objects in it.
	classStamp    = `pg_catalog.hashtext(xmin::text || relnamespace::regnamespace::text)`
	functionStamp = `pg_catalog.hashtext(xmin::text || pronamespace::regnamespace::text)`

	// ownObject holds for what was made after initdb.
	ownObject = `oid >= 16384::oid`

	operatorsStamp = stampOf + `pg_operator WHERE ` + ownObject + `) + ` + stampOf + `pg_cast WHERE ` + ownObject + `)`
	checksStamp    = stampOf + `pg_constraint WHERE contypid >= 16384::oid)`
	typeStamp      = `pg_catalog.hashtext(xmin::text || typnamespace::regnamespace::text)`
)

// latest is 0 for a row that a transaction has changed and committed since the
// snapshot, and otherwise 1. A write at REPEATABLE READ still sees such a row,
// while its statement went by the new one.
const latest = `(SELECT CASE WHEN since < 0 THEN 1
		ELSE (pg_catalog.pg_xact_status((oldest::text::int8 + since)::text::xid8) <> 'committed')::int END
	FROM pg_catalog.pg_snapshot_xmin(pg_catalog.pg_current_snapshot()) oldest,
		pg_catalog.int48mi(pg_catalog.age(oldest::xid), pg_catalog.age(xmax)) since)`

// newPartitions counts those that such a write has no row for.
const newPartitions = `(SELECT pg_catalog.count(*) FROM pg_catalog.pg_class c, pg_catalog.pg_partition_tree(c.oid) t
	WHERE c.relkind = 'p' AND t.level > 0 AND NOT EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhrelid = t.relid::oid) AND c.oid`

// relationStamps has nil for a part that can't appear without Class changing.
type relationStamps struct {
	OID                                      uint32
	Class, Parents, Children, Columns, Rules *int64
}

// A sum is the two sides of a check: SQL that adds up stamps, and their total
// in the snapshot.
type sum struct {
	sql    []byte
	params [][]byte
	total  int64
}

func (s *sum) add(sql string, total int64) {
	s.sql, s.total = append(append(s.sql, " + "...), sql...), s.total+total
}

// addRelations writes the ids into the text, so that the planner sees how few they are.
func (s *sum) addRelations(query string, relations []*relationStamps, part func(*relationStamps) *int64) {
	var ids []byte
	var total int64
	for _, r := range relations {
		if stamp := part(r); stamp != nil {
			ids, total = strconv.AppendUint(append(ids, ','), uint64(r.OID), 10), total+*stamp
		}
	}
	if ids != nil {
		s.add(query+` = ANY ('{`+string(ids[1:])+`}'::oid[]))`, total)
	}
}

// addNames hides the names from the planner, which would otherwise plan anew
// for each call.
func (s *sum) addNames(query string, names []string, stamps map[string]int64) {
	if len(names) == 0 {
		return
	}
	var total int64
	for _, name := range names {
		total += stamps[name]
	}
	s.add(query+` = ANY ((SELECT `+s.bind(nameArray(names))+`::name[])::name[]))`, total)
}

// nameArray takes at least one name.
func nameArray(names []string) (list []byte) {
	for _, name := range names {
		escaped := strings.ReplaceAll(strings.ReplaceAll(name, `\`, `\\`), `"`, `\"`)
		list = append(append(append(list, `,"`...), escaped...), '"')
	}
	list[0] = '{'
	return append(list, '}')
}

func (s *sum) bind(value []byte) string {
	s.params = append(s.params, value)
	return "$" + strconv.Itoa(len(s.params))
}

// Check holds while the definitions in r are those of the snapshot.
func (s *Snapshot) Check(r policy.Dependencies, writes bool) pgexec.Check {
	all := make([]*relationStamps, 0, len(r.Relations)+len(r.Relatives))
	for _, names := range [][]policy.Name{r.Relations, r.Relatives} {
		for _, name := range names {
			all = append(all, s.stamps[name])
		}
	}
	shown := all[:len(r.Relations)]

	total := sum{sql: make([]byte, 0, 512*min(len(all), 2))}
	total.addRelations(sumOf+classStamp+`), 0) FROM pg_catalog.pg_class WHERE oid`, all, func(r *relationStamps) *int64 { return r.Class })
	total.addRelations(stampOf+`pg_inherits WHERE inhrelid`, all, func(r *relationStamps) *int64 { return r.Parents })
	total.addRelations(stampOf+`pg_inherits WHERE inhparent`, all, func(r *relationStamps) *int64 { return r.Children })
	total.addRelations(stampOf+`pg_attribute WHERE attnum > 0 AND attrelid`, shown, func(r *relationStamps) *int64 { return r.Columns })
	total.addRelations(stampOf+`pg_rewrite WHERE ev_class`, shown, func(r *relationStamps) *int64 { return r.Rules })
	if len(r.Missing) > 0 {
		total.addNames(sumOf+classStamp+`), 0) FROM pg_catalog.pg_class WHERE `+listedClass+` AND relname`, r.Missing, s.stampsByName)
	}
	total.addNames(sumOf+functionStamp+`), 0) FROM pg_catalog.pg_proc WHERE `+ownObject+` AND proname`, r.Functions, s.routines.FunctionStamps)
	if len(r.Types) > 0 {
		total.addNames(sumOf+typeStamp+`), 0) FROM pg_catalog.pg_type WHERE `+ownObject+` AND typname`, r.Types, s.routines.TypeStamps)
		total.add(checksStamp, s.routines.ChecksStamp)
	}
	if r.Operators {
		total.add(operatorsStamp, s.routines.OperatorsStamp)
	}
	if len(total.sql) > 0 && len(s.Server.Path) > 1 {
		// Postgres passes over a schema that the role may no longer use.
		total.add(`(pg_catalog.current_schemas(false) @> `+total.bind(nameArray(s.Server.Path))+`::name[])::int`, 1)
	}
	if writes {
		standby := int64(0)
		if s.Server.Standby {
			standby = 1
		}
		total.add(`pg_catalog.pg_is_in_recovery()::int`, standby)
	}
	if len(total.sql) == 0 {
		return pgexec.Check{}
	}
	if writes {
		total.sql = bytes.ReplaceAll(total.sql, []byte(sumOf), []byte(sumOf+latest+" * "))
		total.addRelations(newPartitions, shown, func(r *relationStamps) *int64 {
			if r.Children == nil {
				return nil
			}
			return new(int64)
		})
	}
	expected := total.bind(strconv.AppendInt(nil, total.total, 10))
	return pgexec.Check{
		Condition: expected + "::int8 = " + string(total.sql[len(" + "):]), Params: total.params,
		Early: r.Redefines, Lock: lock(r.Altered),
	}
}

// lock keeps others from redefining tables or attaching to them, and lets them
// read and write.
func lock(tables []policy.Name) string {
	if len(tables) == 0 {
		return ""
	}
	quoted := make([]string, len(tables))
	for i, name := range tables {
		quoted[i] = sqlquote.Identifier(name.Schema, name.Name)
	}
	return "LOCK TABLE " + strings.Join(quoted, ", ") + " IN SHARE UPDATE EXCLUSIVE MODE"
}
