package roundtrip

import (
	"strings"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"
)

// dice draw evenly, which rapid's own integers don't. They shrink to the first choice, and to no.
type dice struct{ *rapid.T }

func (d dice) below(n int) (number int) {
	for range 8 {
		if number *= 2; rapid.Bool().Draw(d.T, "bit") {
			number++
		}
	}
	return number * n / 256
}

func (d dice) oneIn(n int) bool { return d.below(n) == n-1 }

func pick[T any](d dice, choices ...T) T { return choices[d.below(len(choices))] }

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// A valueType has values as Postgres reads them.
type valueType struct {
	sql    string
	values []string
	// derived is SQL for a new value from an old one, which stands as @.
	derived string
	// varying has SQL that draws on the clock or on chance.
	varying []string
}

const ownTypes = `CREATE TYPE mood AS ENUM ('sad', 'so so', 'NULL');
CREATE DOMAIN amount AS numeric(9, 3) CHECK (VALUE >= 0);
CREATE DOMAIN grade AS int NOT NULL DEFAULT 3;
CREATE TYPE pair AS (n int, label text)`

func valueTypes() []valueType {
	texts := []string{"plain", "", "NULL", " a, (b) ", `"q" \ 'x'`, "</c>&amp;<c>]]>", "line\r\n\ttab\x01", "é😀", "{1,2}", "()", "$1 %s"}
	return []valueType{
		{"text", texts, "@ || '!'", []string{"md5(random()::text)", "gen_random_uuid()::text", "clock_timestamp()::text"}},
		{"text", texts, "upper(@)", []string{"'at ' || now()"}},
		{"varchar(5)", []string{"abc", "", "ab   "}, "@ || 'xy'", nil},
		{"char(3)", []string{"a", "", "abc"}, "upper(@)", nil},
		{"int8", []string{"0", "-9223372036854775807", "42"}, "@ / 2", []string{"(random() * 1e15)::int8"}},
		{"numeric", []string{"1.0", "1.00", "NaN", "12345678901234567890.123456789"}, "@ * 1.0", []string{"random()::numeric"}},
		{"amount", []string{"0", "1.2345", "99.9"}, "@ + 0.5", nil},
		{"grade", []string{"1", "6"}, "@ + 1", nil},
		{"float8", []string{"0.1", "-0", "0", "NaN", "-Infinity", "1e-320", "0.30000000000000004"}, "@ + 0.2", []string{"random()"}},
		{"float4", []string{"0.1", "16777217", "3.4e38"}, "-@", nil},
		{"bool", []string{"true", "false"}, "NOT @", nil},
		{"bytea", []string{`\x`, `\x00ff5c22`}, `@ || '\x00'::bytea`, nil},
		{"jsonb", []string{`null`, `{"a": 1.10, "b": ["\"", null]}`, `"x"`}, "jsonb_build_array(@)", []string{"jsonb_build_object('at', now())"}},
		{"json", []string{`{ "a":1,"a":2 }`, `null`, `[1,  2]`}, "json_build_array(@)", nil},
		{"int[]", []string{"{}", "{1,NULL}", "[0:1]={1,2}", "{{1,2},{3,4}}"}, "@ || @", nil},
		{"text[]", []string{`{"NULL",NULL,""}`, `{"a,b","\"\\"}`}, "array_append(@, 'z')", nil},
		{"mood", []string{"sad", "so so", "NULL"}, "greatest(@, 'so so')", nil},
		{"pair", []string{"(,)", `(1,"a ""b""")`, `(2,"")`}, "ROW((@).n + 1, 'c')::pair", nil},
		{"point", []string{"(1,2)", "(0.1,-3)"}, "@ + point(1, 1)", nil},
		{"interval", []string{"1 mon -2 days", "24:00:00", "1 day"}, "@ * 2", nil},
		{"uuid", []string{"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}, "md5(@::text)::uuid", []string{"gen_random_uuid()"}},
		{"timestamptz", []string{"2020-02-03 04:05:06.789+02", "infinity"}, "@ + interval '1 day'", []string{"now()", "clock_timestamp()", "now() + interval '1 day'"}},
		{"timestamp(0)", []string{"2020-02-03 04:05:06", "0044-03-15 12:00:00 BC"}, "coalesce(@, '2001-01-01')", []string{"localtimestamp"}},
		{"date", []string{"2020-02-29", "-infinity"}, "@ + 1", []string{"current_date"}},
	}
}
