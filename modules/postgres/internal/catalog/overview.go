package catalog

import (
	"context"
	"fmt"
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
	version string
}

// versionQuery gives a text that changes with anything that an Overview holds. It leaves
// out what changes while the schema doesn't: temporary tables, and the files of a table
// that is truncated or refreshed.
const versionQuery = `WITH own AS MATERIALIZED (SELECT oid, hashtext(concat_ws(' ', oid, relname, relnamespace, relowner, relacl, reloptions)) AS hash
		FROM pg_class WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND relpersistence <> 't'),
	temporary AS MATERIALIZED (SELECT oid FROM pg_class WHERE relpersistence = 't')
SELECT to_json(concat_ws(' ',
	pg_is_in_recovery(), current_setting('default_transaction_read_only'), current_setting('is_superuser'),
	(SELECT sum(hashoid(oid)) FROM pg_roles WHERE pg_has_role(oid, 'USAGE')),
	(SELECT sum(hashtext(nspname || has_schema_privilege(oid, 'USAGE')::text)) FROM pg_namespace WHERE nspname !~ '^pg_'),
	(SELECT sum(hash) FROM own),
	(SELECT sum(` + rowHash + `) FROM pg_attribute WHERE attnum > 0 AND attrelid NOT IN (SELECT oid FROM temporary)),
	(SELECT sum(` + rowHash + `) FROM pg_constraint WHERE contype = 'f' AND conrelid NOT IN (SELECT oid FROM temporary)),
	(SELECT sum(hashoid(indexrelid)) FROM pg_index WHERE indisunique AND indisvalid AND indrelid NOT IN (SELECT oid FROM temporary)),
	(SELECT sum(` + rowHash + `) FROM pg_type WHERE typtype IN ('e', 'd', 'r')),
	(SELECT sum(` + rowHash + `) FROM pg_description WHERE classoid = 'pg_class'::regclass),
	(SELECT sum(` + rowHash + `) FROM pg_enum), (SELECT sum(` + rowHash + `) FROM pg_inherits),
	(SELECT sum(` + rowHash + `) FROM pg_rewrite), (SELECT sum(` + rowHash + `) FROM pg_db_role_setting)))`

// Overview returns one that is current. It doesn't age as a snapshot does: each call asks
// the database whether its catalog has changed, which costs far less than reading it.
// owner is who waits for a connection.
func (c *Cache) Overview(ctx context.Context, owner string) (*Overview, error) {
	versions, err := pgexec.InspectJSON[string](ctx, c.pool, c.source.roleSession(owner), versionQuery)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	kept, definitions := c.overview, c.definitions
	c.mu.Unlock()
	if kept != nil && kept.version == versions[0] {
		return kept, nil
	}
	select {
	case loaded := <-c.overviews.DoChan(fmt.Sprint(definitions, versions[0]), func() (any, error) { return c.loadOverview(versions[0], definitions) }):
		return loaded.Val.(*Overview), loaded.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *Cache) loadOverview(version string, definitions bool) (*Overview, error) {
	// Several calls may wait for this load, so none of them can cancel it.
	ctx, cancel := context.WithTimeout(context.Background(), 2*Timeout)
	defer cancel()
	o := &Overview{version: version, Details: map[policy.Name]*Details{}}
	var details []Details
	var loads errgroup.Group
	loads.Go(func() (err error) {
		o.Snapshot, err = c.Reload(ctx)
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
		if e := o.relations[d.Name]; e != nil && e.oid == strconv.FormatUint(uint64(d.OID), 10) {
			o.Details[d.Name] = &details[i]
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.definitions == definitions && !o.lacksDefinitions {
		c.overview = o
	}
	return o, nil
}
