package catalog

import "github.com/gatehouse/gatehouse/policy"

// typeName spells a type as policy.Routines does.
func typeName(oid string) string {
	return `(SELECT n.nspname || '.' || e.typname FROM pg_type a, pg_type e, pg_namespace n WHERE a.oid = ` + oid + `
		AND e.oid = CASE WHEN a.typcategory = 'A' AND a.typelem <> 0 THEN a.typelem ELSE a.oid END AND n.oid = e.typnamespace)`
}

// ownTypes names those of a list of types that the database added.
func ownTypes(oids string) string {
	return `ARRAY(SELECT ` + typeName("o.oid") + ` FROM unnest(` + oids + `) o (oid) WHERE o.` + ownObject + `)`
}

// distinctTypes also leaves out domains, which take the values of other types.
func distinctTypes(oids string) string {
	return `ARRAY(SELECT ` + typeName("o.oid") + ` FROM unnest(` + oids + `) o (oid) WHERE o.` + ownObject + `
		AND (SELECT typtype <> 'd' FROM pg_type WHERE oid = o.oid))`
}

func functionNames(oids string) string {
	return `ARRAY(SELECT (SELECT json_build_object('schema', n.nspname, 'name', f.proname) FROM pg_proc f, pg_namespace n
		WHERE f.oid = o.oid AND n.oid = f.pronamespace) FROM unnest(` + oids + `) o (oid) WHERE o.oid <> 0)`
}

// idsIn finds ids in a stored query tree. pg_depend would omit what comes with
// Postgres, so that a view over pg_authid would seem to read nothing.
func idsIn(tree, fields string) string {
	return `ARRAY(SELECT DISTINCT m[1]::oid FROM regexp_matches(` + tree + `::text, ' :(?:` + fields + `) ([1-9][0-9]*) ', 'g') m)`
}

func callsIn(tree string) string {
	return functionNames(idsIn(tree, "funcid|opfuncid|aggfnoid|winfnoid"))
}

func castsIn(tree string) string { return ownTypes(idsIn(tree, "resulttype|funcresulttype")) }

// ungroupableTypes lists the types of columns that are, or contain, one with no
// default order. Only the database's own can be made of others.
const ungroupableTypes = `ARRAY(WITH RECURSIVE part (whole, id) AS (
		SELECT DISTINCT atttypid, atttypid FROM pg_attribute WHERE atttypid >= 16384::oid AND attnum > 0
		UNION
		SELECT whole, p.id FROM part, LATERAL (SELECT * FROM pg_type WHERE oid = part.id OFFSET 0) t, LATERAL (
			SELECT typbasetype UNION ALL SELECT typelem WHERE typcategory = 'A'
			UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0) p (id) WHERE p.id <> 0)
	SELECT DISTINCT format_type(whole, NULL) FROM part JOIN pg_type t ON t.oid = id
	WHERE typtype = 'b' AND typcategory <> 'A' AND NOT EXISTS (SELECT FROM pg_opclass
		WHERE opcdefault AND opcmethod = (SELECT oid FROM pg_am WHERE amname = 'btree') AND (opcintype = t.oid
			OR opcintype IN (SELECT casttarget FROM pg_cast WHERE castsource = t.oid AND castmethod = 'b' AND castcontext = 'i'))))`

// routinesQuery gives one routinesRow, on a server of a major version.
func routinesQuery(version int) string {
	rangeTypes, body := "rngtypid", "prosrc"
	if version >= 14 {
		// Printing a body would lock the relations that it reads, and such a body is of no use.
		rangeTypes, body = "rngtypid, rngmultitypid", `CASE WHEN prosqlbody IS NULL THEN prosrc
			WHEN prosqlbody::text !~ ' :relid [1-9]' THEN pg_get_function_sqlbody(p.oid) END`
	}
	return `SELECT json_build_object(
	'builtinFunctions', ARRAY(SELECT DISTINCT proname FROM pg_proc WHERE NOT ` + ownObject + `),
	'builtinOperators', ARRAY(SELECT DISTINCT oprname FROM pg_operator WHERE NOT ` + ownObject + ` AND oprkind = 'b'),
	'functions', ARRAY(SELECT json_build_object('schema', n.nspname, 'name', proname, 'securityDefiner', prosecdef,
			'volatile', provolatile = 'v',
			'extension', (SELECT extname FROM pg_depend, pg_extension e
				WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e' AND e.oid = refobjid LIMIT 1),
			'generated', l.lanname = 'internal' AND prosrc ~ '^(multi)?range_constructor[0-9]$',
			'required', pronargs - pronargdefaults, 'optional', pronargdefaults, 'variadic', provariadic <> 0,
			'takesRow', (SELECT typtype IN ('c', 'p', 'd') OR EXISTS (SELECT FROM pg_cast k WHERE casttarget = t.oid
					AND k.` + ownObject + ` AND castcontext = 'i' AND (SELECT typtype = 'c' FROM pg_type WHERE oid = castsource))
				FROM pg_type t WHERE t.oid = CASE WHEN pronargs = 1 AND provariadic <> 0 THEN provariadic ELSE proargtypes[0] END),
			'takes', ` + distinctTypes("(proargtypes::oid[])[:pronargs - pronargdefaults - 1]") + `,
			'uses', ` + ownTypes("coalesce(proallargtypes, proargtypes::oid[]) || prorettype") + `,
			'calls', CASE WHEN prokind = 'a' THEN (SELECT ` + functionNames(`ARRAY[aggtransfn, aggfinalfn, aggcombinefn,
					aggserialfn, aggdeserialfn, aggmtransfn, aggminvtransfn, aggmfinalfn]::oid[]`) + `
				FROM pg_aggregate WHERE aggfnoid = p.oid) END,
			'body', CASE WHEN l.lanname = 'sql' AND proconfig IS NULL AND pronargdefaults = 0 AND length(prosrc) < 10000 THEN ` + body + ` END)
		FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_language l ON l.oid = prolang
		WHERE p.` + ownObject + ` AND prokind <> 'p' ORDER BY p.oid),
	'operators', ARRAY(SELECT json_build_object('schema', n.nspname, 'name', oprname, 'prefix', oprleft = 0,
			'calls', ` + functionNames(`ARRAY[oprcode] || ARRAY(SELECT oprcode FROM pg_operator WHERE oid IN (p.oprcom, p.oprnegate))`) + `,
			'takes', ` + distinctTypes("ARRAY[oprleft, oprright]") + `, 'uses', ` + ownTypes("ARRAY[oprleft, oprright, oprresult]") + `)
		FROM pg_operator p JOIN pg_namespace n ON n.oid = oprnamespace WHERE p.` + ownObject + ` ORDER BY p.oid),
	'casts', ARRAY(SELECT json_build_object('source', ` + typeName("castsource") + `, 'target', ` + typeName("casttarget") + `,
			'implicit', castcontext = 'i', 'assignment', castcontext = 'a', 'calls', ` + functionNames("ARRAY[castfunc]") + `)
		FROM pg_cast p WHERE p.` + ownObject + ` ORDER BY p.oid),
	'types', ARRAY(SELECT json_build_object('name', n.nspname || '.' || typname, 'row', typtype = 'c',
			'contains', ` + ownTypes(`typbasetype || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid)
				|| ARRAY(SELECT unnest(ARRAY[rngsubtype, rngtypid]) FROM pg_range WHERE t.oid IN (`+rangeTypes+`))`) + `
				|| ` + castsIn("k.trees") + `, 'calls', ` + callsIn("k.trees") + `)
		FROM pg_type t JOIN pg_namespace n ON n.oid = typnamespace,
			LATERAL (SELECT string_agg(conbin::text, ' ') AS trees FROM pg_constraint WHERE contypid = t.oid) k
		WHERE t.` + ownObject + ` AND (typtype IN ('d', 'r', 'm', 'e') OR typtype = 'b' AND typcategory <> 'A'
			OR typtype = 'c' AND (SELECT relkind = 'c' FROM pg_class WHERE oid = typrelid))),
	'ungroupable', ` + ungroupableTypes + `,
	'functionChecksums', (SELECT json_object_agg(proname, checksum) FROM (SELECT proname, sum(` + functionHash + `) AS checksum
		FROM pg_proc WHERE ` + ownObject + ` GROUP BY 1) s),
	'typeChecksums', (SELECT json_object_agg(typname, checksum) FROM (SELECT typname, sum(` + typeHash + `) AS checksum
		FROM pg_type WHERE ` + ownObject + ` GROUP BY 1) s),
	'domainChecksChecksum', ` + checksumOf(domainCheckRows) + `,
	'operatorsChecksum', ` + checksumOf(operatorAndCastRows) + `)`
}

type routinesRow struct {
	policy.Routines
	FunctionChecksums, TypeChecksums        map[string]int64
	DomainChecksChecksum, OperatorsChecksum int64
}
