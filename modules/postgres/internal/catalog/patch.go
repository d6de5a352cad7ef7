package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// errNotLocal is for a change that can reach beyond the buckets in which it shows.
var errNotLocal = errors.New("the whole catalog must be read")

// inBuckets holds for the rows of pg_class in the buckets that a parameter lists.
func inBuckets(table, parameter string) string {
	return table + "." + bucketOfOID + ` = ANY (ARRAY(SELECT json_array_elements_text(` + parameter + `::text::json)::int8))`
}

// patch brings an overview to a version by reading only the buckets that have changed.
func (c *Cache) patch(ctx context.Context, old *Overview, v version, definitions bool) (*Overview, error) {
	if old == nil || v.Server != old.version.Server {
		return nil, errNotLocal
	}
	changed := v.changedSince(old.version)
	if v.Types != old.version.Types {
		for _, e := range old.relations {
			if e.usesOwnTypes {
				changed[bucketOf(e.id)] = true
			}
		}
	}
	buckets, _ := json.Marshal(slices.AppendSeq([]bucket{}, maps.Keys(changed))) // numbers always encode

	var rows []relationRow
	var details []Details
	routines := old.routines
	var reads errgroup.Group
	reads.Go(func() (err error) {
		session := loadSession(old.Server)
		rows, err = pgexec.InspectJSON[relationRow](ctx, c.pool, session,
			relationsQuery(`relkind NOT IN ('i', 'I') AND `+inBuckets("pg_class", "$2")), definitions, string(buckets))
		if _, refused := errors.AsType[*pgexec.ServerError](err); refused {
			// A whole load can do without the views that are locked.
			return errNotLocal
		} else if err == nil && slices.ContainsFunc(rows, func(r relationRow) bool { return len(r.Calls)+len(r.Casts) > 0 }) {
			routines, err = inspectOne[routinesRow](ctx, c.pool, session, routinesQuery(old.Server.Version))
		}
		return err
	})
	reads.Go(func() (err error) {
		details, err = pgexec.InspectJSON[Details](ctx, c.pool, c.source.roleSession(""), detailsQuery(inBuckets("c", "$1")), string(buckets))
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	s, err := old.patched(changed, rows, routines)
	if err != nil {
		return nil, err
	}
	o := newOverview(s, v, details)
	for _, d := range old.Details {
		if !changed[bucketOf(d.OID)] {
			o.add(d)
		}
	}
	return o, nil
}

// patched has rows in place of the changed buckets. It has no indexes, which a
// version doesn't cover, so it is for an Overview and not for a Check.
func (s *Snapshot) patched(changed map[bucket]bool, rows []relationRow, routines routinesRow) (*Snapshot, error) {
	next := &Snapshot{
		taken: s.taken, Server: s.Server, routines: routines,
		relations: make(map[policy.Name]*entry, len(s.all)), all: make([]policy.Relation, 0, len(s.all)+len(rows)),
	}
	byOID, read := make(map[uint32]policy.Name, len(s.all)), make(map[uint32]relationRow, len(rows))
	for _, row := range rows {
		byOID[row.OID], read[row.OID] = row.name(), row
	}
	for _, r := range s.all {
		if r.Kind == policy.KindIndex || r.Kind == policy.KindPartitionedIndex {
			continue
		}
		name := policy.Name{Schema: r.Schema, Name: r.Name}
		e := s.relations[name]
		if !changed[bucketOf(e.id)] {
			next.all, next.relations[name], byOID[e.id] = append(next.all, r), e, name
		} else if row, stays := read[e.id]; stays && row.renames(r, e.numbers) {
			// The keys, views and columns of other tables have the old name.
			return nil, errNotLocal
		}
	}
	isUnknown := func(oid uint32) bool { return byOID[oid] == policy.Name{} }
	for _, row := range rows {
		// Both come of a change since the version was read. A view would seem not to read a denied table.
		if next.Has(row.name()) || slices.ContainsFunc(slices.Concat(row.Reads, row.Parents), isUnknown) {
			return nil, errNotLocal
		}
		next.all, next.relations[row.name()] = append(next.all, row.relation(byOID)), row.entry()
	}
	next.indexCatalog()
	return next, nil
}

// renames reports whether a relation or one of its columns had another name. numbers are those of old's columns.
func (row relationRow) renames(old policy.Relation, numbers []int) bool {
	for i, number := range numbers {
		if at, stays := slices.BinarySearch(row.Numbers, number); stays && row.Columns[at] != old.Columns[i] {
			return true
		}
	}
	return row.Schema != old.Schema || row.Name != old.Name
}
