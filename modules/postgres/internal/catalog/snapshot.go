package catalog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/policy"
)

// A Snapshot is a database's catalog at one moment.
type Snapshot struct {
	Catalog *policy.Catalog
	Server  Server

	taken time.Time
	// lacksDefinitions says that the queries of views were asked for, and could not be read.
	lacksDefinitions bool

	// all is what Catalog indexes.
	all []policy.Relation

	relations map[policy.Name]*entry
	// classChecksums adds up the relations of one name, in all schemas.
	classChecksums map[string]int64
	routines       routinesRow
	// typesChecksum is what typesChecksumQuery gave before the relations were read. A patched snapshot has none.
	typesChecksum int64
}

// An entry is what a check or a patch needs of a relation.
type entry struct {
	// oid is id as a statement has it.
	id  uint32
	oid string
	relationChecksums
	// numbers has that of each column.
	numbers []int
	// usesOwnTypes says that a change of a type may change the relation.
	usesOwnTypes bool
}

// Has reports whether there is a relation of exactly this name.
func (s *Snapshot) Has(name policy.Name) bool { return s.relations[name] != nil }

// Columns has those of a relation, if there is one. Nobody may change them.
func (s *Snapshot) Columns(name policy.Name) []string {
	if i := slices.IndexFunc(s.all, func(r policy.Relation) bool { return r.Schema == name.Schema && r.Name == name.Name }); i >= 0 {
		return s.all[i].Columns
	}
	return nil
}

// Tables has the database's own tables and views, by name. Nobody may change them.
func (s *Snapshot) Tables() (tables []*policy.Relation) {
	for i, r := range s.all {
		if !slices.Contains([]policy.Kind{policy.KindIndex, policy.KindPartitionedIndex, policy.KindSequence}, r.Kind) &&
			r.Schema != "information_schema" && r.Schema != "gatehouse" && !strings.HasPrefix(r.Schema, "pg_") {
			tables = append(tables, &s.all[i])
		}
	}
	slices.SortFunc(tables, func(a, b *policy.Relation) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
	})
	return tables
}

func newSnapshot(srv Server, rows []relationRow, routines routinesRow, taken time.Time) *Snapshot {
	s := &Snapshot{
		taken: taken, Server: srv, routines: routines,
		relations: make(map[policy.Name]*entry, len(rows)), classChecksums: make(map[string]int64, len(rows)),
	}
	byOID := make(map[uint32]policy.Name, len(rows))
	for _, row := range rows {
		byOID[row.OID] = row.name()
	}
	relations := make([]policy.Relation, len(rows))
	for i, row := range rows {
		name := byOID[row.OID]
		s.relations[name] = row.entry()
		s.classChecksums[row.Name] += *row.Checksums.Class
		relations[i] = row.relation(byOID)
	}
	s.all = relations
	s.indexCatalog()
	return s
}

func (s *Snapshot) indexCatalog() {
	s.Catalog = policy.NewCatalog(s.Server.Path, s.all).WithRoutines(s.routines.Routines).
		WithServer(policy.Server{Version: s.Server.Version, ReadOnly: s.Server.WhyReadOnly(), Closed: s.Server.Closed})
}
