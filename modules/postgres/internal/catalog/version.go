package catalog

import (
	"context"
	"encoding/json"
	"math"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
)

// largeCatalog is the number of tables from which reading all columns takes too long to do on each call.
const largeCatalog = 2000

// A version tells whether an Overview is current. Its checksums cover the tables up to
// one oid, so that new ones can be told from changed ones. They leave out what changes
// while the schema doesn't: temporary tables, and the files of one that is truncated.
type version struct {
	// Newest is the highest oid of a table, and Added has the names of those that the checksums leave out.
	Newest uint32
	Added  []string
	// Rights covers the tables' names, and all that decides who may read them. Restricted
	// covers the columns of the tables that the role may read a part of.
	Rights     string
	Restricted int64
	// Writes counts those to the catalogs behind Contents, as Postgres's statistics have
	// them some seconds later. It is nil where they aren't counted.
	Writes *int64
	// Contents covers columns, keys, comments and enums.
	Contents string
}

const rightsQuery = `SELECT json_build_object('newest', c.newest, 'added', c.added, 'rights', concat_ws(' ', c.checksum,
		pg_is_in_recovery(), current_setting('default_transaction_read_only'), current_setting('is_superuser'),
		(SELECT sum(hashoid(oid)) FROM pg_roles WHERE pg_has_role(oid, 'USAGE')),
		(SELECT sum(hashtext(oid || nspname || has_schema_privilege(oid, 'USAGE')::text)) FROM pg_namespace WHERE nspname !~ '^pg_'),
		(SELECT sum(` + rowHash + `) FROM pg_inherits), (SELECT sum(` + rowHash + `) FROM pg_db_role_setting),
		(SELECT sum(` + rowHash + `) FROM pg_rewrite WHERE ev_class <= $1::int8::oid)),
	'restricted', (SELECT coalesce(sum(` + rowHash + `), 0) FROM pg_attribute
		WHERE attnum > 0 AND attrelid = ANY (ARRAY(SELECT json_array_elements_text($2::text::json)::oid))),
	'writes', (SELECT sum(pg_stat_get_tuples_inserted(id) + pg_stat_get_tuples_updated(id) + pg_stat_get_tuples_deleted(id))
		FROM unnest('{pg_attribute, pg_constraint, pg_index, pg_type, pg_description, pg_enum}'::regclass[]) id
		WHERE current_setting('track_counts')::bool AND NOT pg_is_in_recovery()))
FROM (SELECT max(oid::int8) AS newest, array_agg(relname) FILTER (WHERE oid > $1::int8::oid) AS added,
		-- Each hash seeds the next.
		sum(hashnameextended(relname, hashoidextended(oid, hashoidextended(relnamespace, hashoidextended(relowner,
			coalesce(hash_array_extended(relacl, relnatts), relnatts)))))) FILTER (WHERE oid <= $1::int8::oid) AS checksum
	FROM pg_class WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND relpersistence <> 't') c`

const contentsQuery = `WITH own AS MATERIALIZED (SELECT oid FROM pg_class
	WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND relpersistence <> 't' AND oid <= $1::int8::oid)
SELECT to_json(concat_ws(' ',
	(SELECT sum(` + rowHash + `) FROM pg_attribute WHERE attnum > 0 AND attrelid IN (TABLE own)),
	(SELECT sum(` + rowHash + `) FROM pg_constraint WHERE contype = 'f' AND conrelid IN (TABLE own)),
	(SELECT sum(hashoid(indexrelid)) FROM pg_index WHERE indisunique AND indisvalid AND indrelid IN (TABLE own)),
	(SELECT sum(` + rowHash + `) FROM pg_description WHERE classoid = 'pg_class'::regclass AND objoid IN (TABLE own)),
	(SELECT sum(` + rowHash + `) FROM pg_type WHERE typtype IN ('e', 'd', 'r')), (SELECT sum(` + rowHash + `) FROM pg_enum)))`

// scanSession is for a query that joins whole catalogs. With stale statistics, a nested
// loop would compare every row of one with every row of the other.
func scanSession(owner string) pgexec.Session {
	session := catalogSession()
	session.Owner, session.Locals = owner, append(session.Locals, pgexec.Local{Name: "enable_nestloop", Value: "off"})
	return session
}

func (c *Cache) readRights(ctx context.Context, owner string, upTo uint32, restricted []uint32) (version, error) {
	oids, _ := json.Marshal(append([]uint32{}, restricted...)) // numbers always encode
	rows, err := pgexec.InspectJSON[version](ctx, c.pool, c.source.roleSession(owner), rightsQuery, spellOID(upTo), string(oids))
	if err != nil {
		return version{}, err
	}
	return rows[0], nil
}

func (c *Cache) readContents(ctx context.Context, owner string, upTo uint32) (string, error) {
	rows, err := pgexec.InspectJSON[string](ctx, c.pool, scanSession(owner), contentsQuery, spellOID(upTo))
	if err != nil {
		return "", err
	}
	return rows[0], nil
}

// readVersion covers every table.
func (c *Cache) readVersion(ctx context.Context, owner string) (version, error) {
	v, err := c.readRights(ctx, owner, math.MaxUint32, nil)
	if err == nil {
		v.Contents, err = c.readContents(ctx, owner, v.Newest)
	}
	return v, err
}

// compare reports whether all that an overview has is unchanged, and names the tables that it lacks.
func (c *Cache) compare(ctx context.Context, owner string, o *Overview) (unchanged bool, added []string, err error) {
	now, err := c.readRights(ctx, owner, o.version.Newest, o.restricted)
	if err != nil || now.Rights != o.version.Rights || now.Restricted != o.restrictedChecksum {
		return false, nil, err
	}
	c.mu.Lock()
	mark := checkMark{epoch: c.epoch}
	checked := o.checked
	c.mu.Unlock()
	if now.Writes != nil {
		if mark.writes = *now.Writes; o.IsLarge() && mark == checked {
			return true, now.Added, nil
		}
	}
	contents, err := c.readContents(ctx, owner, o.version.Newest)
	if err != nil || contents != o.version.Contents {
		return false, nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	o.checked = mark
	return true, now.Added, nil
}

// A checkMark is the state in which an overview's contents were last found unchanged.
type checkMark struct {
	writes int64
	// epoch is the cache's, which tells of a change through the gateway before the statistics do.
	epoch int
}
