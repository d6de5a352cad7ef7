package catalog

import (
	"time"

	"github.com/gatehouse/gatehouse/policy"
)

// A Snapshot is a database's catalog at one moment.
type Snapshot struct {
	Catalog *policy.Catalog
	Server  Server

	taken time.Time

	stamps       map[policy.Name]*relationStamps
	stampsByName map[string]int64
	routines     routinesRow
}

// Has reports whether there is a relation of exactly this name.
func (s *Snapshot) Has(name policy.Name) bool { return s.stamps[name] != nil }

func newSnapshot(srv Server, rows []relationRow, routines routinesRow, taken time.Time) *Snapshot {
	s := &Snapshot{
		taken: taken, Server: srv, routines: routines,
		stamps: make(map[policy.Name]*relationStamps, len(rows)), stampsByName: make(map[string]int64, len(rows)),
	}
	byOID := make(map[uint32]policy.Name, len(rows))
	for _, row := range rows {
		byOID[row.OID] = policy.Name{Schema: row.Schema, Name: row.Name}
	}
	relations := make([]policy.Relation, len(rows))
	for i, row := range rows {
		name := byOID[row.OID]
		s.stamps[name] = &relationStamps{row.OID, row.Stamps[0], row.Stamps[1], row.Stamps[2], row.Stamps[3], row.Stamps[4]}
		s.stampsByName[row.Name] += *row.Stamps[0]
		relations[i] = row.relation(byOID)
	}
	s.Catalog = policy.NewCatalog(srv.Path, relations).WithRoutines(routines.Routines).
		WithServer(policy.Server{Version: srv.Version, ReadOnly: srv.WhyReadOnly(), Closed: srv.Closed})
	return s
}
