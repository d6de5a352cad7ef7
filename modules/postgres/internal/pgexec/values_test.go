package pgexec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

const valueTypes = `CREATE EXTENSION hstore;
	CREATE TYPE mood AS ENUM ('sad', 'very "ok"');
	CREATE DOMAIN moment AS timestamptz;
	CREATE DOMAIN counts AS int[];
	CREATE DOMAIN frame AS box;
	CREATE TYPE leaf AS (s text, f float8, at moment, doc jsonb, tags text[], raw bytea);
	CREATE TYPE tree AS (n int, gone int, "Leaf" leaf, leaves leaf[]);
	ALTER TYPE tree DROP ATTRIBUTE gone;
	CREATE TYPE single AS (a int);
	CREATE TYPE nothing AS ();`

// awkwardDefaults are settings that change how Postgres reads or spells values.
const awkwardDefaults = `DO $$ DECLARE s text; BEGIN FOREACH s IN ARRAY ARRAY[
	'DateStyle = ''German, DMY''', 'TimeZone = ''Asia/Kolkata''', 'IntervalStyle = sql_standard', 'bytea_output = escape',
	'extra_float_digits = -5', 'search_path = information_schema', 'standard_conforming_strings = off',
	'client_encoding = LATIN1', 'array_nulls = off']
	LOOP EXECUTE format('ALTER DATABASE %I SET %s', current_database(), s); END LOOP; END $$`

// checkToJSON compares our spelling of an expression with Postgres's, byte for byte.
func checkToJSON(t *testing.T, p *Pool, expression string, params ...any) {
	t.Helper()
	got := mustRead(t, p, "SELECT "+expression+" AS v", params...)
	var theirs []struct{ V string }
	if err := json.Unmarshal([]byte(mustRead(t, p, "SELECT coalesce(to_json("+expression+")::text, 'null') AS v", params...)), &theirs); err != nil {
		t.Fatal(err)
	}
	var want bytes.Buffer
	if err := json.Compact(&want, []byte(`[{"v":`+theirs[0].V+`}]`)); err != nil {
		t.Fatal(err)
	}
	if got != want.String() {
		t.Errorf("%s %q:\n got %s\nwant %s", expression, params, got, &want)
	}
}

func TestValuesAreSpelledAsToJSONSpellsThem(t *testing.T) {
	p := open(t, newDatabase(t, valueTypes))
	for line := range strings.Lines(`true | false | NULL::int | (-32768)::int2 | 2147483647 | 9007199254740992 | -9007199254740992 | 26::oid
		1.5::float4 | 1e100::float8 | 1e-7::float8 | '-0'::float8 | 'NaN'::float8 | 'Infinity'::float4 | '-Infinity'::float8
		''::text | E'a"b\\c\n\t\r\b\f\x01\x7f</>&'::text | 'é😀'::varchar | 'a'::char(3) | 'x'::"char" | 'n'::name | '\xdead'::bytea | ''::bytea
		'2026-01-01'::date | '0044-03-15 BC'::date | 'infinity'::date | '12026-01-01'::date | '12:00:00.5'::time | '12:00+05:30'::timetz | '12:00+02'::timetz
		'2026-01-01 12:00'::timestamp | '2026-01-01 12:00:00.000120'::timestamp | '0044-03-15 12:00 BC'::timestamp | '-infinity'::timestamp
		'2026-01-01 12:00+05:30'::timestamptz | '0044-03-15 12:00:00.5+00 BC'::timestamptz | 'infinity'::timestamptz | '2026-01-01'::moment
		'1 year 2 mons -3 days 04:05:06.7'::interval | 12.5::money | B'101' | '10.0.0.0/8'::cidr | '<a>b</a>'::xml | 'a b'::tsvector | point(1,2)
		'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid | 'very "ok"'::mood | 'pg_class'::regclass | '1 2'::int2vector | ''::int2vector | '1 2'::oidvector
		'{ "b" : [1, 2.50, 1e400], "a": "x y\" \u00e9", "a": null }'::json | '{"n": 12345678901234567890}'::jsonb | 'null'::json | '"s"'::jsonb
		'{}'::int[] | '{{1,2},{3,NULL}}'::int[] | '[0:1][-2:-1]={{1,2},{3,4}}'::int[] | ARRAY['NULL', NULL, '', 'a,b', '{"\}', ' x'] | '{t,f}'::bool[]
		ARRAY[box '(1,1),(0,0)', box '(3,3),(2,2)'] | ARRAY['(1,1),(0,0)', '(3,3),(2,2)']::frame[] | ARRAY['\x00'::bytea] | '{NaN,1.5}'::float8[]
		ARRAY['2026-01-01'::moment] | ARRAY['{1,2}'::counts, '{3}'::counts] | ARRAY['sad', 'very "ok"']::mood[] | ARRAY['{"a": [1]}'::jsonb, 'null', NULL]
		int4range(1, 5) | 'empty'::numrange | tstzrange('2026-01-01', NULL) | ARRAY[int4range(1, 5)]
		ROW(NULL)::single | '()'::nothing | ROW(1, NULL, '{}')::tree | ROW('', NULL, NULL, NULL, NULL, NULL)::leaf | ROW('a b', NULL, 'c"') | ARRAY[ROW('a', 'b,')]
		'a=>1, "b \"c"=>NULL'::hstore | ''::hstore | ARRAY['k=>v'::hstore]`) {
		for expression := range strings.SplitSeq(strings.TrimSpace(line), " | ") {
			checkToJSON(t, p, expression)
		}
	}
	if mustRead(t, p, "SELECT to_regtype('int4multirange') AS t") != `[{"t":null}]` { // from Postgres 14 on
		checkToJSON(t, p, "'{[1,2),[4,5)}'::int4multirange")
	}

	t.Run("generated", func(t *testing.T) {
		random := rand.New(rand.NewPCG(7, 7))
		pieces := []string{`"`, `\`, ",", "{", "}", "(", ")", " ", "NULL", "\n", "\x02", "é", "😀", ";", "'", "a"}
		text := func() (s string) {
			for range random.IntN(6) {
				s += pieces[random.IntN(len(pieces))]
			}
			return s
		}
		const leaf = `ROW($1::text, $2::float8, to_timestamp($3), $4::jsonb, $5::text[], convert_to($1, 'UTF8'))::leaf`
		for range 100 {
			checkToJSON(t, p, "ARRAY[ROW(1, "+leaf+", ARRAY[NULL, "+leaf+"])::tree]",
				text(), strconv.FormatFloat(math.Float64frombits(random.Uint64()), 'g', -1, 64),
				json.Number(fmt.Sprint(random.Float64()*6e11-2e11)),
				map[string]any{text(): []any{text(), nil}}, []any{[]any{text(), nil}, []any{text(), text()}})
		}
	})
}

func TestDigitsThatClientsWouldRoundAreStrings(t *testing.T) {
	p := open(t, newDatabase(t, `CREATE TYPE price AS (amount numeric, id int8)`))
	got := mustRead(t, p, `SELECT 1.50 a, 'NaN'::numeric b, 9007199254740993 c, -9007199254740993 d,
		ARRAY[1, 9223372036854775807] e, ROW(2, 9007199254740993)::price f, ROW(1, 'x') g`)
	equal(t, got, `[{"a":"1.50","b":"NaN","c":"9007199254740993","d":"-9007199254740993",`+
		`"e":[1,"9223372036854775807"],"f":{"amount":"2","id":"9007199254740993"},"g":{"f1":"1","f2":"x"}}]`)
}

func checkPinnedSettings(t *testing.T, p *Pool) {
	t.Helper()
	got := mustRead(t, p, `SELECT '01/02/2026'::date a, '2026-01-01 12:00'::timestamptz b, '1 day 2 hours'::interval c, '\xdead'::bytea d,
		0.1::float8 + 0.2 e, 'é\' f, length('é') g, '{NULL}'::text[] h, current_schema i`)
	equal(t, got, `[{"a":"2026-01-02","b":"2026-01-01T12:00:00+00:00","c":"1 day 02:00:00","d":"\\xdead",`+
		`"e":0.30000000000000004,"f":"é\\","g":1,"h":[null],"i":"public"}]`)
}

func TestResultsDoNotDependOnSettings(t *testing.T) {
	p := open(t, withOption(newDatabase(t, awkwardDefaults), "pool_max_conns=1"))
	const change = `SELECT set_config('TimeZone', 'Asia/Tokyo', false), set_config('bytea_output', 'escape', false)`
	checkPinnedSettings(t, p)
	mustRead(t, p, change)
	checkPinnedSettings(t, p)
	if _, err := write(t, p, statement(change)); err != nil {
		t.Fatal(err)
	}
	checkPinnedSettings(t, p)

	actAsIfPooled(t, p)
	checkPinnedSettings(t, p)
}

// actAsIfPooled is for a pool of one connection.
func actAsIfPooled(t testing.TB, p *Pool) {
	t.Helper()
	err := p.use(t.Context(), session("a"), func(c *conn) error {
		c.placement = inEachTransaction
		c.queue("RESET ALL")
		return c.exchange(nil)
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestParamsTakeAnyJSONValue(t *testing.T) {
	p := open(t, newDatabase(t, ""))
	one := json.Number("1")
	got := mustRead(t, p, `SELECT $1::int8 a, $2::text b, $3::bool c, $4::text d, $5::int[] e, $6::jsonb f, $7::json g, $8::jsonb[] h, 1 = ANY($9) i, $10::box[] j`,
		json.Number("9007199254740993"), "", true, nil, []any{[]any{one, nil}}, []any{one, "x"},
		map[string]any{"k": "<"}, []any{"s", []any{one}}, []any{}, []any{"(1,1),(0,0)", "(2,2),(0,0)"})
	equal(t, got, `[{"a":"9007199254740993","b":"","c":true,"d":null,"e":[[1,null]],"f":[1,"x"],"g":{"k":"<"},`+
		`"h":["s",[1]],"i":false,"j":["(1,1),(0,0)","(2,2),(0,0)"]}]`)
}

func TestRepeatedColumnNamesLoseNoValue(t *testing.T) {
	result, err := open(t, newDatabase(t, "")).Read(t.Context(), session("a"), statement(`SELECT 1 id, 'x'::text id, 3 id_2, 4 id`))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, string(result.Rows), `[{"id":1,"id_3":"x","id_2":3,"id_4":4}]`)
	equal(t, string(result.Columns), `[{"name":"id","type":"integer"},{"name":"id_3","type":"text"},{"name":"id_2","type":"integer"},{"name":"id_4","type":"integer"}]`)
}

func TestAWholeRowFollowsItsTable(t *testing.T) {
	url := newDatabase(t, `CREATE TABLE t (a int, b text); INSERT INTO t VALUES (1, 'x')`)
	p := open(t, url)
	equal(t, mustRead(t, p, `SELECT t FROM t`), `[{"t":{"a":1,"b":"x"}}]`)
	execute(t, url, `ALTER TABLE t DROP a, ADD c bool DEFAULT true`)
	equal(t, mustRead(t, p, `SELECT t FROM t`), `[{"t":{"b":"x","c":true}}]`)
}
