package catalog

import (
	"context"
	"errors"
	"reflect"

	"golang.org/x/sync/errgroup"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// An Overview is a snapshot, and the details of the tables that the role may read.
// Nobody may change it.
type Overview struct {
	*Snapshot
	// Details has no entry for a table that the role can't read.
	Details map[policy.Name]*Details

	// version is that of the catalog before any of this was read.
	version version
	// restricted has the tables that the role may read a part of.
	restricted         []uint32
	restrictedChecksum int64
	// checked is when it was last found current. It is guarded by the cache's mu.
	checked checkMark
}

func newOverview(s *Snapshot, v version, details []Details) *Overview {
	o := &Overview{Snapshot: s, version: v, checked: v.mark, Details: make(map[policy.Name]*Details, len(s.all))}
	for i := range details {
		o.add(&details[i])
	}
	return o
}

func (o *Overview) add(d *Details) {
	// The two reads may see different tables under one name. The next call then reads both again.
	e := o.relations[d.Name]
	if e == nil || e.id != d.OID {
		return
	}
	if o.Details[d.Name] = d; d.Readable != nil && e.Columns != nil {
		o.restricted, o.restrictedChecksum = append(o.restricted, d.OID), o.restrictedChecksum+*e.Columns
	}
}

func (o *Overview) isLarge() bool { return len(o.Details) >= largeCatalog }

// Overview returns one that is current. It doesn't age as a snapshot does: each call asks the
// database what has changed, and reads only that. owner is who waits for a connection.
func (c *Cache) Overview(ctx context.Context, owner string) (*Overview, error) {
	o, v, err := c.currentOrLock(ctx, owner)
	if o != nil || err != nil {
		return o, err
	}
	type outcome struct {
		overview *Overview
		err      error
	}
	done := make(chan outcome, 1)
	go func() {
		// Other calls may wait for this, so this one can't cancel it.
		renewed, err := c.renewAndUnlock(context.WithoutCancel(ctx), v, c.Reload)
		done <- outcome{renewed, err}
	}()
	select {
	case renewed := <-done:
		return renewed.overview, renewed.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// IsLarge reports whether the database has so many tables that a call shouldn't wait for the first overview.
func (c *Cache) IsLarge(ctx context.Context) (bool, error) {
	tables, err := inspectOne[int](ctx, c.pool, catalogSession(), `SELECT to_json(count(*)) FROM pg_class WHERE `+ownObject+` AND `+lastingTable)
	return tables >= largeCatalog, err
}

// PrepareOverview is Overview for when nobody waits. All of its work ends with ctx, and before it returns.
func (c *Cache) PrepareOverview(ctx context.Context) (*Overview, error) {
	o, v, err := c.currentOrLock(ctx, "")
	if o != nil || err != nil {
		return o, err
	}
	return c.renewAndUnlock(ctx, v, func(ctx context.Context) (*Snapshot, error) {
		_, definitions := c.keptOverview()
		return loadWithin(ctx, c.pool, c.source, definitions)
	})
}

func (c *Cache) keptOverview() (o *Overview, definitions bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.overview, c.definitions
}

// currentOrLock returns the kept overview if it is current. If it returns neither
// that nor an error, it has taken c.renewing, and has the version to renew to.
func (c *Cache) currentOrLock(ctx context.Context, owner string) (current *Overview, v version, err error) {
	seen, _ := c.keptOverview()
	if seen != nil {
		if current, v, err = c.check(ctx, owner, seen); current != nil || err != nil {
			return current, v, err
		}
	}
	select {
	case c.renewing <- struct{}{}:
	case <-ctx.Done():
		return nil, v, ctx.Err()
	}
	if kept, _ := c.keptOverview(); kept == nil || kept != seen {
		if current, v, err = c.check(ctx, owner, kept); current != nil || err != nil {
			<-c.renewing
		}
	}
	return current, v, err
}

// check returns the database's version, and o if it has that. o may be nil.
func (c *Cache) check(ctx context.Context, owner string, o *Overview) (*Overview, version, error) {
	v, err := c.readVersion(ctx, owner, o)
	if err != nil || o == nil || !v.equals(o.version) {
		return nil, v, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	o.checked = v.mark
	return o, v, nil
}

// A snapshotLoader returns a snapshot that was taken after it was called.
type snapshotLoader func(context.Context) (*Snapshot, error)

func (c *Cache) renewAndUnlock(ctx context.Context, v version, load snapshotLoader) (*Overview, error) {
	defer func() { <-c.renewing }()
	ctx, cancel := context.WithTimeout(ctx, 2*Timeout)
	defer cancel()
	old, definitions := c.keptOverview()
	o, err := c.patch(ctx, old, v, definitions)
	if errors.Is(err, errNotLocal) {
		o, err = c.loadOverview(ctx, v, load)
	}
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.definitions == definitions && !o.lacksDefinitions {
		c.overview = o
	}
	return o, nil
}

func (c *Cache) loadOverview(ctx context.Context, v version, load snapshotLoader) (*Overview, error) {
	var s *Snapshot
	var details []Details
	var loads errgroup.Group
	loads.Go(func() (err error) {
		s, err = c.currentSnapshot(ctx, load)
		return err
	})
	loads.Go(func() (err error) {
		details, err = pgexec.InspectJSON[Details](ctx, c.pool, c.source.roleSession(""), detailsQuery("true"))
		return err
	})
	if err := loads.Wait(); err != nil {
		return nil, err
	}
	return newOverview(s, v, details), nil
}

// relationsChecksumQuery adds up what relationsQuery gives as the checksums of all relations.
const relationsChecksumQuery = `WITH listed AS MATERIALIZED (SELECT oid, relkind, ` + classHash + ` AS hash FROM pg_class WHERE ` + listedClass + `)
SELECT to_json((SELECT coalesce(sum(hash), 0) FROM listed)
	+ (SELECT coalesce(sum(` + rowHash + `), 0) FROM pg_attribute
		WHERE attnum > 0 AND attrelid IN (SELECT oid FROM listed WHERE relkind NOT IN ('i', 'I')))
	+ (SELECT coalesce(sum(` + rowHash + `), 0) FROM pg_inherits WHERE inhrelid IN (SELECT oid FROM listed))
	+ (SELECT coalesce(sum(` + rowHash + `), 0) FROM pg_rewrite WHERE ev_class IN (SELECT oid FROM listed WHERE relkind IN ('v', 'm'))))`

// typesChecksumQuery is needed beside that, as renaming a type writes no row of the columns that have it.
const typesChecksumQuery = `SELECT to_json(coalesce(sum(` + typeHash + `), 0)) FROM pg_type WHERE ` + ownObject + ` AND ` + standaloneType

// currentSnapshot takes the latest one, however old, if its relations, types and server are as they were.
func (c *Cache) currentSnapshot(ctx context.Context, load snapshotLoader) (*Snapshot, error) {
	c.mu.Lock()
	s := c.latest
	c.mu.Unlock()
	if s == nil || s.lacksDefinitions {
		return load(ctx)
	}
	server, err := readServer(ctx, c.pool, c.source, catalogSession())
	if err != nil {
		return nil, err
	}
	checksum, err := inspectOne[int64](ctx, c.pool, scanSession(""), relationsChecksumQuery)
	if err != nil {
		return nil, err
	}
	types, err := inspectOne[int64](ctx, c.pool, catalogSession(), typesChecksumQuery)
	if err != nil {
		return nil, err
	} else if checksum != s.relationsChecksum() || types != s.typesChecksum || !reflect.DeepEqual(server, s.Server) {
		return load(ctx)
	}
	return s, nil
}

func (s *Snapshot) relationsChecksum() (sum int64) {
	for _, e := range s.relations {
		for _, checksum := range []*int64{e.Class, e.Columns, e.Parents, e.Rules} {
			if checksum != nil {
				sum += *checksum
			}
		}
	}
	return sum
}
