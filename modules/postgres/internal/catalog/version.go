package catalog

import (
	"context"
	"encoding/json"
	"maps"

	"golang.org/x/sync/errgroup"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
)

// largeCatalog is the number of tables from which reading all columns takes too long to do on each call.
const largeCatalog = 2000

// A bucket is the relations whose oids leave one remainder. It is the unit in which a change
// is found and read, as a checksum for each table would take too long to send.
type bucket uint32

// The number of buckets is prime, as tables that are made alike get oids at a fixed distance.
const (
	bucketCount = 509
	bucketOfOID = `oid::int8 % 509`
)

func bucketOf(oid uint32) bucket { return bucket(oid % bucketCount) }

// checksums has no entry for an empty bucket.
type checksums map[bucket]string

// checksumsOf is an expression for the checksums of a query's rows, each a relation's oid and a hash.
func checksumsOf(rows string) string {
	return `(SELECT json_object_agg(bucket, checksum) FROM (SELECT ` + bucketOfOID + ` AS bucket, sum(hash)::text AS checksum
		FROM (` + rows + `) r (oid, hash) GROUP BY 1) b)`
}

// A version tells whether an Overview is current, and if not, which of its buckets have changed. It
// leaves out what changes while the schema doesn't: temporary tables, and the files of one that is truncated.
type version struct {
	rightsVersion
	detailsVersion
	columns checksums
	mark    checkMark
}

// A rightsVersion covers all that decides who may read a table. It is read on every call.
type rightsVersion struct {
	// Server covers roles, schemas and settings, and Tables their names, grants, parents and queries.
	Server string
	Tables checksums
	// Restricted covers the columns of the tables that the role may read a part of.
	Restricted int64
	// Writes is nil where Postgres doesn't count them.
	Writes *writeCounts
}

// A detailsVersion covers keys and comments, and in Types the types that stand alone.
type detailsVersion struct {
	Details checksums
	Types   string
}

// writeCounts has the writes to the catalogs behind the rest of a version, as Postgres's
// statistics have them some seconds later.
type writeCounts struct{ Columns, Details int64 }

// A checkMark is the state in which a version was read.
type checkMark struct {
	writes writeCounts
	// epoch is the cache's, which tells of a change through the gateway before the statistics do.
	epoch int
}

const (
	lastingTable = `relkind IN ('r', 'p', 'f', 'v', 'm') AND relpersistence <> 't'`
	writesToIDs  = `SELECT sum(pg_stat_get_tuples_inserted(id) + pg_stat_get_tuples_updated(id) + pg_stat_get_tuples_deleted(id))`
)

// rightsQuery covers sequences too, as a view can read one. Each hash of a table seeds the next.
func rightsQuery() string {
	return `SELECT json_build_object('server', concat_ws(' ',
		pg_is_in_recovery(), current_setting('default_transaction_read_only'), current_setting('is_superuser'),
		(SELECT sum(hashoid(oid)) FROM pg_roles WHERE pg_has_role(oid, 'USAGE')),
		(SELECT sum(hashtext(oid || nspname || has_schema_privilege(oid, 'USAGE')::text)) FROM pg_namespace WHERE nspname !~ '^pg_'),
		(SELECT sum(` + rowHash + `) FROM pg_db_role_setting
			WHERE (setdatabase = 0 OR setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database()))
			AND (setrole = 0 OR setrole IN (SELECT oid FROM pg_roles WHERE rolname IN (session_user, current_user))))),
	'tables', ` + checksumsOf(`SELECT oid, hashnameextended(relname, hashoidextended(oid, hashoidextended(relnamespace, hashoidextended(relowner,
			coalesce(hash_array_extended(relacl, relnatts), relnatts)))))
			FROM pg_class WHERE relkind IN ('r', 'p', 'f', 'v', 'm', 'S') AND relpersistence <> 't'
		UNION ALL SELECT inhrelid, `+rowHash+` FROM pg_inherits UNION ALL SELECT ev_class, `+rowHash+` FROM pg_rewrite`) + `,
	'restricted', (SELECT coalesce(sum(` + rowHash + `), 0) FROM pg_attribute
		WHERE attnum > 0 AND attrelid = ANY (ARRAY(SELECT json_array_elements_text($1::text::json)::oid))),
	'writes', CASE WHEN current_setting('track_counts')::bool AND NOT pg_is_in_recovery() THEN json_build_object(
		'columns', (` + writesToIDs + ` FROM unnest('{pg_attribute}'::regclass[]) id),
		'details', (` + writesToIDs + ` FROM unnest('{pg_constraint, pg_index, pg_type, pg_description, pg_enum}'::regclass[]) id)) END)`
}

func columnsVersionQuery() string {
	return `SELECT ` + checksumsOf(`SELECT attrelid, `+rowHash+` FROM pg_attribute
		WHERE attnum > 0 AND attrelid IN (SELECT oid FROM pg_class WHERE `+lastingTable+`)`)
}

func detailsVersionQuery() string {
	return `SELECT json_build_object('details', ` + checksumsOf(`SELECT * FROM (
			SELECT conrelid, `+rowHash+` FROM pg_constraint WHERE contype = 'f'
			UNION ALL SELECT indrelid, hashoid(indexrelid) FROM pg_index WHERE indisunique AND indisvalid
			UNION ALL SELECT objoid, `+rowHash+` FROM pg_description WHERE classoid = 'pg_class'::regclass) d (owner, hash)
		WHERE owner IN (SELECT oid FROM pg_class WHERE `+lastingTable+`)`) + `,
	'types', concat_ws(' ', (SELECT sum(` + rowHash + `) FROM pg_type WHERE ` + standaloneType + `), (SELECT sum(` + rowHash + `) FROM pg_enum)))`
}

// scanSession is for a query that joins whole catalogs. With stale statistics, a nested
// loop would compare every row of one with every row of the other.
func scanSession(owner string) pgexec.Session {
	session := catalogSession()
	session.Owner, session.Locals = owner, append(session.Locals, pgexec.Local{Name: "enable_nestloop", Value: "off"})
	return session
}

// inspectOne is for a query that always gives one row.
func inspectOne[T any](ctx context.Context, pool *pgexec.LazyPool, s pgexec.Session, query string, params ...any) (one T, err error) {
	rows, err := pgexec.InspectJSON[T](ctx, pool, s, query, params...)
	if err != nil {
		return one, err
	}
	return rows[0], nil
}

// readVersion takes from a large overview the parts that nothing says have changed. known may be nil.
func (c *Cache) readVersion(ctx context.Context, owner string, known *Overview) (v version, err error) {
	restricted, checked := []uint32{}, checkMark{}
	c.mu.Lock()
	if v.mark.epoch = c.epoch; known != nil {
		restricted, checked = append(restricted, known.restricted...), known.checked
	}
	c.mu.Unlock()
	oids, _ := json.Marshal(restricted) // numbers always encode
	if v.rightsVersion, err = inspectOne[rightsVersion](ctx, c.pool, c.source.roleSession(owner), rightsQuery(), string(oids)); err != nil {
		return v, err
	} else if v.Writes != nil {
		v.mark.writes = *v.Writes
	}
	trusted := known != nil && known.isLarge() && v.Writes != nil && v.mark.epoch == checked.epoch &&
		v.Server == known.version.Server && maps.Equal(v.Tables, known.version.Tables) && v.Restricted == known.restrictedChecksum

	var reads errgroup.Group
	if trusted && v.Writes.Columns == checked.writes.Columns {
		v.columns = known.version.columns
	} else {
		reads.Go(func() (err error) {
			v.columns, err = inspectOne[checksums](ctx, c.pool, scanSession(owner), columnsVersionQuery())
			return err
		})
	}
	if trusted && v.Writes.Details == checked.writes.Details {
		v.detailsVersion = known.version.detailsVersion
	} else {
		reads.Go(func() (err error) {
			v.detailsVersion, err = inspectOne[detailsVersion](ctx, c.pool, scanSession(owner), detailsVersionQuery())
			return err
		})
	}
	err = reads.Wait()
	return v, err
}

func (v version) equals(other version) bool {
	return v.Server == other.Server && v.Types == other.Types && len(v.changedSince(other)) == 0
}

func (v version) changedSince(old version) map[bucket]bool {
	changed := map[bucket]bool{}
	for b := range bucket(bucketCount) {
		if v.Tables[b] != old.Tables[b] || v.columns[b] != old.columns[b] || v.Details[b] != old.Details[b] {
			changed[b] = true
		}
	}
	return changed
}
