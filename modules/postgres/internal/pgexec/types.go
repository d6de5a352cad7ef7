package pgexec

import (
	"encoding/json"
	"fmt"
	"strconv"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgjson"
)

// typesQuery describes types, and the types that they are made of.
const typesQuery = `WITH RECURSIVE wanted (oid) AS (
	SELECT pg_catalog.unnest($1::pg_catalog.oid[])
	UNION
	SELECT part.oid FROM wanted JOIN pg_catalog.pg_type t USING (oid), LATERAL (
		VALUES (t.typelem), (t.typbasetype)
		UNION ALL
		SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid AND attnum > 0
	) AS part (oid)
)
SELECT pg_catalog.row_to_json(described) FROM (
	SELECT t.oid::int8, pg_catalog.format_type(t.oid, NULL) AS name, t.typdelim::text AS delimiter,
		t.typbasetype::int8 AS base, CASE t.typlen WHEN -1 THEN t.typelem::int8 END AS elem,
		t.typtype = 'c' AS composite, t.typtype = 'b' AND t.typname = 'hstore' AS hstore,
		(SELECT pg_catalog.json_agg(f) FROM (
			SELECT attname AS name, atttypid::int8 AS type FROM pg_catalog.pg_attribute
			WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum) f) AS fields
	FROM pg_catalog.pg_type t WHERE t.oid = ANY (ARRAY(SELECT oid FROM wanted))
) described`

type typeRow struct {
	OID, Base, Elem   uint32
	Name, Delimiter   string
	Composite, Hstore bool
	Fields            []struct {
		Name string
		Type uint32
	}
}

// typeCache maps OIDs to types. It leaves out those with fields, which any
// ALTER TABLE may change: a value must never come out under another's name.
type typeCache struct{ types sync.Map }

// ForgetTypes drops the cached types, whose names may have changed.
func (p *Pool) ForgetTypes() { p.types.types.Clear() }

// cached returns nil unless every type is cached.
func (tc *typeCache) cached(oids []uint32) []*pgjson.Type {
	types := make([]*pgjson.Type, len(oids))
	for i, oid := range oids {
		entry, _ := tc.types.Load(oid)
		var ok bool
		if types[i], ok = entry.(*pgjson.Type); !ok {
			return nil
		}
	}
	return types
}

func (tc *typeCache) resolve(c *conn, oids []uint32) ([]*pgjson.Type, error) {
	if types := tc.cached(oids); types != nil {
		return types, nil
	}
	list := []byte("{0")
	for _, oid := range oids {
		list = strconv.AppendUint(append(list, ','), uint64(oid), 10)
	}
	encoded, err := c.inspect(typesQuery, append(list, '}'))
	if err != nil {
		return nil, err
	}
	set := typeSet{rows: map[uint32]typeRow{}, built: map[uint32]*pgjson.Type{}}
	for _, text := range encoded {
		var row typeRow
		if err := json.Unmarshal(text, &row); err != nil {
			return nil, fmt.Errorf("read the types of a result: %w", err)
		}
		set.rows[row.OID] = row
	}
	types := make([]*pgjson.Type, len(oids))
	for i, oid := range oids {
		if types[i] = set.build(oid); oid == pgtype.RecordOID || !hasRecord(types[i]) {
			tc.types.Store(oid, types[i])
		}
	}
	return types, nil
}

func hasRecord(t *pgjson.Type) bool {
	return t.Kind == pgjson.Record || t.Elem != nil && hasRecord(t.Elem)
}

type typeSet struct {
	rows  map[uint32]typeRow
	built map[uint32]*pgjson.Type
}

// build treats a type that was dropped meanwhile as text.
func (s typeSet) build(oid uint32) *pgjson.Type {
	if t := s.built[oid]; t != nil {
		return t
	}
	row, t := s.rows[oid], &pgjson.Type{Kind: builtinKind(oid)}
	s.built[oid] = t
	switch {
	case row.Base != 0:
		*t = *s.build(row.Base)
	case row.Elem != 0:
		if t.Elem = s.build(row.Elem); t.Kind != pgjson.Vector {
			t.Kind = pgjson.Array
		}
	case row.Hstore:
		t.Kind = pgjson.Hstore
	case row.Composite:
		t.Kind = pgjson.Record
		for _, f := range row.Fields {
			t.Fields = append(t.Fields, pgjson.Field{Name: f.Name, Type: s.build(f.Type)})
		}
	}
	t.Name, t.Delimiter = row.Name, (row.Delimiter + ",")[0]
	return t
}

func builtinKind(oid uint32) pgjson.Kind {
	const int2VectorOID, oidVectorOID = 22, 30
	switch oid {
	case pgtype.BoolOID:
		return pgjson.Bool
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return pgjson.Integer
	case pgtype.Float4OID, pgtype.Float8OID:
		return pgjson.Float
	case pgtype.TimestampOID:
		return pgjson.Timestamp
	case pgtype.TimestamptzOID:
		return pgjson.TimestampTZ
	case pgtype.JSONOID, pgtype.JSONBOID:
		return pgjson.JSON
	case pgtype.RecordOID:
		return pgjson.Record
	case int2VectorOID, oidVectorOID:
		return pgjson.Vector
	default:
		return pgjson.Text
	}
}
