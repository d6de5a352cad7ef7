package catalog

import (
	"context"
	"fmt"
	"reflect"
	"strconv"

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
	checked            checkMark // guarded by the cache's mu
}

// IsLarge reports whether reading it anew takes long enough to be avoided.
func (o *Overview) IsLarge() bool { return len(o.Details) >= largeCatalog }

// Overview returns one whose tables are current, and names those that were created since.
// It doesn't age as a snapshot does: each call asks the database what has changed, which
// costs far less than reading it. owner is who waits for a connection.
func (c *Cache) Overview(ctx context.Context, owner string) (o *Overview, added []string, err error) {
	c.mu.Lock()
	o = c.overview
	c.mu.Unlock()
	if o != nil {
		if unchanged, added, err := c.compare(ctx, owner, o); unchanged || err != nil {
			return o, added, err
		}
	}
	o, err = c.ReloadOverview(ctx, owner)
	return o, nil, err
}

// ReloadOverview returns one that has every change from before the call.
func (c *Cache) ReloadOverview(ctx context.Context, owner string) (*Overview, error) {
	c.mu.Lock()
	epoch, definitions := c.epoch, c.definitions
	c.mu.Unlock()
	v, err := c.readVersion(ctx, owner)
	if err != nil {
		return nil, err
	}
	select {
	case loaded := <-c.overviews.DoChan(fmt.Sprint(definitions, v.Rights, v.Contents), func() (any, error) { return c.loadOverview(v, epoch, definitions) }):
		return loaded.Val.(*Overview), loaded.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *Cache) loadOverview(v version, epoch int, definitions bool) (*Overview, error) {
	// Several calls may wait for this load, so none of them can cancel it.
	ctx, cancel := context.WithTimeout(context.Background(), 2*Timeout)
	defer cancel()
	o := &Overview{version: v, Details: map[policy.Name]*Details{}}
	if v.Writes != nil {
		o.checked = checkMark{*v.Writes, epoch}
	}
	var details []Details
	var loads errgroup.Group
	loads.Go(func() (err error) {
		o.Snapshot, err = c.currentSnapshot(ctx)
		return err
	})
	loads.Go(func() (err error) {
		details, err = pgexec.InspectJSON[Details](ctx, c.pool, c.source.roleSession(""), detailsQuery)
		return err
	})
	if err := loads.Wait(); err != nil {
		return nil, err
	}
	for i, d := range details {
		// The two reads may see different tables under one name. The next call then reads both again.
		e := o.relations[d.Name]
		if e == nil || e.oid != spellOID(d.OID) {
			continue
		}
		if o.Details[d.Name] = &details[i]; d.Readable != nil && e.Columns != nil {
			o.restricted, o.restrictedChecksum = append(o.restricted, d.OID), o.restrictedChecksum+*e.Columns
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.definitions == definitions && !o.lacksDefinitions {
		c.overview = o
	}
	return o, nil
}

// relationsChecksumQuery adds up what relationsQuery gives as the checksums of all relations.
const relationsChecksumQuery = `WITH listed AS MATERIALIZED (SELECT oid, relkind, ` + classHash + ` AS hash FROM pg_class WHERE ` + listedClass + `)
SELECT to_json((SELECT coalesce(sum(hash), 0) FROM listed)
	+ (SELECT coalesce(sum(` + rowHash + `), 0) FROM pg_attribute
		WHERE attnum > 0 AND attrelid IN (SELECT oid FROM listed WHERE relkind NOT IN ('i', 'I')))
	+ (SELECT coalesce(sum(` + rowHash + `), 0) FROM pg_inherits WHERE inhrelid IN (SELECT oid FROM listed))
	+ (SELECT coalesce(sum(` + rowHash + `), 0) FROM pg_rewrite WHERE ev_class IN (SELECT oid FROM listed WHERE relkind IN ('v', 'm'))))`

// currentSnapshot takes the latest one, however old, if its relations and server are as they were.
func (c *Cache) currentSnapshot(ctx context.Context) (*Snapshot, error) {
	c.mu.Lock()
	s := c.latest
	c.mu.Unlock()
	if s == nil || s.lacksDefinitions {
		return c.Reload(ctx)
	}
	server, err := readServer(ctx, c.pool, c.source, catalogSession())
	if err != nil {
		return nil, err
	}
	checksums, err := pgexec.InspectJSON[int64](ctx, c.pool, scanSession(""), relationsChecksumQuery)
	if err != nil {
		return nil, err
	} else if checksums[0] != s.relationsChecksum() || !reflect.DeepEqual(server, s.Server) {
		return c.Reload(ctx)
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

func spellOID(oid uint32) string { return strconv.FormatUint(uint64(oid), 10) }
