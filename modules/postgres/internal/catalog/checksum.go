package catalog

// A checksum is a sum over rows of the system catalogs. Each row adds a hash of
// the transaction that wrote it, so a change shows even if it was changed back.
// VACUUM and ANALYZE write in place, and don't count. Load and Check must hash a
// row alike, so both take the expression from here.
const (
	rowHash = `pg_catalog.hashtext(xmin::text)`

	// Renaming a schema writes no row of the objects in it.
	classHash    = `pg_catalog.hashtext(xmin::text || relnamespace::regnamespace::text)`
	functionHash = `pg_catalog.hashtext(xmin::text || pronamespace::regnamespace::text)`
	typeHash     = `pg_catalog.hashtext(xmin::text || typnamespace::regnamespace::text)`
)

// ownObject holds for what was made after initdb.
const ownObject = `oid >= 16384::oid`

// standaloneType holds for the rows of pg_type that don't just follow another object,
// as an array follows its element and a row type its table. Only an array has no array type.
const standaloneType = `typarray <> 0 AND (typrelid = 0 OR typrelid IN (SELECT oid FROM pg_class WHERE relkind = 'c'))`

// relationChecksums has one for each kind of row that defines a relation. It is
// nil for a kind that can't appear without Class changing.
type relationChecksums struct {
	Class, Parents, Children, Columns, Rules *int64
}

// These queries give a hash and the xmax of each row of one kind. %s stands for
// an array of relations' oids.
const (
	classRows  = `SELECT ` + classHash + `, xmax FROM pg_catalog.pg_class WHERE oid = ANY (%s)`
	parentRows = `SELECT ` + rowHash + `, xmax FROM pg_catalog.pg_inherits WHERE inhrelid = ANY (%s)`
	childRows  = `SELECT ` + rowHash + `, xmax FROM pg_catalog.pg_inherits WHERE inhparent = ANY (%s)`
	columnRows = `SELECT ` + rowHash + `, xmax FROM pg_catalog.pg_attribute WHERE attnum > 0 AND attrelid = ANY (%s)`
	ruleRows   = `SELECT ` + rowHash + `, xmax FROM pg_catalog.pg_rewrite WHERE ev_class = ANY (%s)`
)

// These do the same for an array of names, in any schema.
const (
	namedClassRows    = `SELECT ` + classHash + `, xmax FROM pg_catalog.pg_class WHERE ` + listedClass + ` AND relname = ANY (%s)`
	namedFunctionRows = `SELECT ` + functionHash + `, xmax FROM pg_catalog.pg_proc WHERE ` + ownObject + ` AND proname = ANY (%s)`
	namedTypeRows     = `SELECT ` + typeHash + `, xmax FROM pg_catalog.pg_type WHERE ` + ownObject + ` AND typname = ANY (%s)`
)

// These do the same for all of the database's own.
const (
	domainCheckRows     = `SELECT ` + rowHash + `, xmax FROM pg_catalog.pg_constraint WHERE contypid >= 16384::oid`
	operatorAndCastRows = `SELECT ` + rowHash + `, xmax FROM pg_catalog.pg_operator WHERE ` + ownObject + `
		UNION ALL SELECT ` + rowHash + `, xmax FROM pg_catalog.pg_cast WHERE ` + ownObject
)

// checksumOf is an expression for the checksum of such a query's rows.
func checksumOf(rows string) string {
	return `(SELECT coalesce(pg_catalog.sum(hash), 0) FROM (` + rows + `) r (hash, xmax))`
}

// latestChecksumOf leaves out each row that a transaction has changed and
// committed since our snapshot. A write at REPEATABLE READ still sees such a row,
// while its statement went by the new one.
//
// since is how far xmax is past the snapshot's oldest transaction. That gives
// xmax the 64 bits that pg_xact_status takes.
func latestChecksumOf(rows string) string {
	return `(SELECT coalesce(pg_catalog.sum(hash) FILTER (WHERE (
			SELECT CASE WHEN since < 0 THEN true
				ELSE pg_catalog.pg_xact_status((oldest::text::int8 + since)::text::xid8) <> 'committed' END
			FROM pg_catalog.pg_snapshot_xmin(pg_catalog.pg_current_snapshot()) oldest,
				pg_catalog.int48mi(pg_catalog.age(oldest::xid), pg_catalog.age(xmax)) since)), 0)
		FROM (` + rows + `) r (hash, xmax))`
}
