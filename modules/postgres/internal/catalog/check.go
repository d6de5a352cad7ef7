package catalog

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// The conditions of a check beside its checksum.
const (
	// Postgres passes over a schema that the role may no longer use. %s is the path.
	pathIsUsable = `pg_catalog.current_schemas(false) @> %s::name[]`

	isStandby = `pg_catalog.pg_is_in_recovery()`
	isPrimary = `NOT pg_catalog.pg_is_in_recovery()`

	// A write at REPEATABLE READ sees no row for a partition that was attached since
	// its snapshot, while pg_partition_tree finds it. %s is an array of oids.
	noHiddenPartitions = `0 = (SELECT pg_catalog.count(*) FROM pg_catalog.pg_class c, pg_catalog.pg_partition_tree(c.oid) t
		WHERE c.oid = ANY (%s) AND c.relkind = 'p' AND t.level > 0
			AND NOT EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhrelid = t.relid::oid))`
)

// Check holds while the definitions in d are those of the snapshot, and for a
// write while the server has not become a standby or been promoted.
//
// It runs with every statement, so its text depends only on the relations and on
// which parts it has: a connection can then keep its plan.
func (s *Snapshot) Check(d policy.Dependencies, writes bool) pgexec.Check {
	used, all := s.entries(d.Relations), s.entries(d.Relations, d.Relatives)

	var b checkBuilder
	b.addRelations(classRows, all, func(r *entry) *int64 { return r.Class })
	b.addRelations(parentRows, all, func(r *entry) *int64 { return r.Parents })
	b.addRelations(childRows, all, children)
	b.addRelations(columnRows, used, func(r *entry) *int64 { return r.Columns })
	b.addRelations(ruleRows, used, func(r *entry) *int64 { return r.Rules })
	b.addNames(namedClassRows, d.Missing, s.classChecksums)
	b.addNames(namedFunctionRows, d.Functions, s.routines.FunctionChecksums)
	b.addNames(namedTypeRows, d.Types, s.routines.TypeChecksums)
	if len(d.Types) > 0 {
		b.add(domainCheckRows, s.routines.DomainChecksChecksum)
	}
	if d.Operators {
		b.add(operatorAndCastRows, s.routines.OperatorsChecksum)
	}

	var conditions []string
	if len(b.queries) > 0 {
		conditions = append(conditions, b.checksumMatches(writes))
		if len(s.Server.Path) > 1 {
			conditions = append(conditions, fmt.Sprintf(pathIsUsable, b.bind(nameArray(s.Server.Path))))
		}
	}
	if writes {
		conditions = append(conditions, s.writeConditions(used)...)
	}
	if len(conditions) == 0 {
		return pgexec.Check{}
	}
	check := pgexec.Check{Condition: strings.Join(conditions, " AND "), Params: b.params, Early: d.Redefines, Lock: lock(d.Altered)}
	if !writes && !d.Operators && len(d.Missing)+len(d.Functions)+len(d.Types) == 0 {
		for _, r := range all {
			check.Relations = append(check.Relations, r.oid)
		}
	}
	return check
}

func (s *Snapshot) writeConditions(used []*entry) []string {
	conditions := []string{isPrimary}
	if s.Server.Standby {
		conditions = []string{isStandby}
	}
	if parents, _ := oidArray(used, children); parents != "" {
		conditions = append(conditions, fmt.Sprintf(noHiddenPartitions, parents))
	}
	return conditions
}

func children(r *entry) *int64 { return r.Children }

func (s *Snapshot) entries(lists ...[]policy.Name) (entries []*entry) {
	for _, names := range lists {
		for _, name := range names {
			entries = append(entries, s.relations[name])
		}
	}
	return entries
}

// A checkBuilder collects queries for catalog rows, and the checksum that those
// rows had in the snapshot.
type checkBuilder struct {
	queries  []string
	expected int64
	params   [][]byte
}

func (b *checkBuilder) add(query string, checksum int64) {
	b.queries, b.expected = append(b.queries, query), b.expected+checksum
}

// addRelations writes the oids into the text, so that the planner sees how few they are.
func (b *checkBuilder) addRelations(query string, relations []*entry, kind func(*entry) *int64) {
	if oids, checksum := oidArray(relations, kind); oids != "" {
		b.add(fmt.Sprintf(query, oids), checksum)
	}
}

// addNames hides the names from the planner in a subquery. It would otherwise
// plan anew for each call.
func (b *checkBuilder) addNames(query string, names []string, checksums map[string]int64) {
	if len(names) == 0 {
		return
	}
	var checksum int64
	for _, name := range names {
		checksum += checksums[name]
	}
	b.add(fmt.Sprintf(query, `(SELECT `+b.bind(nameArray(names))+`::name[])::name[]`), checksum)
}

func (b *checkBuilder) checksumMatches(writes bool) string {
	rows, expected := strings.Join(b.queries, " UNION ALL "), b.bind(strconv.FormatInt(b.expected, 10))
	if writes {
		return expected + `::int8 = ` + latestChecksumOf(rows)
	}
	return expected + `::int8 = ` + checksumOf(rows)
}

// bind returns the placeholder of a new parameter.
func (b *checkBuilder) bind(value string) string {
	b.params = append(b.params, []byte(value))
	return "$" + strconv.Itoa(len(b.params))
}

// oidArray spells the relations that have a checksum of one kind, and adds those
// up. If none has, the text is empty.
func oidArray(relations []*entry, kind func(*entry) *int64) (sql string, checksum int64) {
	var oids []string
	for _, r := range relations {
		if own := kind(r); own != nil {
			oids, checksum = append(oids, r.oid), checksum+*own
		}
	}
	if oids == nil {
		return "", 0
	}
	return `'{` + strings.Join(oids, ",") + `}'::oid[]`, checksum
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// nameArray is the value of a name[] parameter.
func nameArray(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = `"` + arrayEscapes.Replace(name) + `"`
	}
	return "{" + strings.Join(quoted, ",") + "}"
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
