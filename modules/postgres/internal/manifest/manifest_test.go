package manifest

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/registry"
)

// Its parameter's keys follow, from line 14.
const oneTool = `[module]
id = "shop"
version = "1.0.0"
provider = "sql"

[[tool]]
name = "find"
description = "Find it."
group = "shop.user"
statement = "SELECT $1"
[[tool.parameter]]
name = "a"
description = "What."
`

func TestFaultsHaveTheirLines(t *testing.T) {
	valid := oneTool + "type = 'text'\n"
	edit := func(from, to string) string { return strings.Replace(valid, from, to, 1) }
	for text, want := range map[string]string{
		edit(`"shop"`, `"sql"`):                                "2: the id `sql` is reserved",
		edit(`"1.0.0"`, `"1"`):                                 `3: "1" is no version`,
		edit("\n\n", "\nprofile = 'x'\n"):                      `5: unknown key "profile"; [module] takes`,
		edit(`"find"`, `"find__it"`):                           `7: "find__it" is no name`,
		edit("find", strings.Repeat("a", 59)):                  "7: `shop__aaa",
		edit(`"Find it."`, `" "`):                              "8: the tool needs a `description`",
		edit("shop.user", "sql.write"):                         `9: "sql.write" is no group of this module`,
		edit("SELECT $1", ""):                                  "10: the tool needs a `statement`",
		edit("SELECT $1", "SELEC $1"):                          "10: Gatehouse denied",
		edit("SELECT $1", "SELECT $1; SELECT 2"):               "10: Gatehouse denied",
		edit("$1", "$1, $2"):                                   "10: `find` has no parameter for its $2",
		edit("$1", "$1, $0"):                                   "10: `find` has no parameter for its $0",
		edit("$1", "'$1', $$ $1 $$ AS a$1 -- $1"):              "10: `find` has no $1 in its statement for the parameter `a`",
		edit("SELECT", "EXPLAIN SELECT"):                       "10: `find` starts with EXPLAIN, and only a SELECT",
		edit(`"a"`, `"intent"`):                                "12: the argument `intent` is the gateway's own",
		edit(`"What."`, `""`):                                  "13: the parameter `a` needs a `description`",
		edit("What.", strings.Repeat("long ", 3000)):           "6: its parameters take",
		valid + "[[tool.parameter]]\nname = 'a'":               "16: two parameters are named `a`",
		valid + "[[tool]]\nname = 'find'":                      "16: two tools are named `find`",
		valid + "[[group]]\nname='shop.a'\nincludes=['sql.a']": `17: "sql.a" is no group`,
		valid + "required = true":                              `15: unknown key "required"; [[tool.parameter]] takes`,
		valid + "optional = 'yes'":                             "15: this value has the wrong form",
		valid + "min = 1":                                      "15: `min` takes a number, and is only for",
		valid + "pattern = '('":                                "15: `pattern` can't be read",
		valid + "max_items = 3":                                "15: `max_items` must be at least 1, and is only for a list",
		valid + "enum = []":                                    "15: `enum` needs at least one value",
		valid + "enum = ['a', 1]":                              "15: `enum` has 1, which is no text",
		valid + "enum = ['a']\ndefault = 'b'":                  "16: `default` is \"b\"",
		valid + "list = true\ndefault = 'b'":                   "16: `default` is \"b\", which is no list of text",
		valid + "attribute = 'a b'":                            `15: "a b" is no name of an attribute`,
		valid + "attribute = 'store'\ndefault = '1'":           "15: `a` comes from an attribute",
		oneTool + "type = 'string'":                            `14: "string" is no type`,
		oneTool + "type = 'integer'\nmin = 2\nmax = 1":         "15: `min` is above `max`",
		oneTool + "type = 'integer'\nmax = 5\ndefault = 6":     "16: `default` is 6",
		oneTool + "type = 'number'\nmax = '5'":                 "15: `max` takes a number",
		oneTool + "type = 'number'\nmax = inf":                 "15: `max` takes a number",
		oneTool + "type = 'number'\ndefault = nan":             "15: `default` is NaN",
		oneTool + "type = 'date'\ndefault = 'today'":           "15: `default` is \"today\"",
	} {
		m, err := Parse("shop.toml", text)
		if err == nil {
			err = m.CheckStatements()
		}
		if err == nil || !strings.Contains(err.Error(), "shop.toml:"+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestBind(t *testing.T) {
	for _, c := range []struct{ keys, args, want string }{
		{"type = 'text'", `{"a":"'; DROP TABLE t"}`, `["'; DROP TABLE t"]`},
		{"type = 'text'\noptional = true", `{}`, `[null]`},
		{"type = 'text'\ndefault = ''", `{}`, `[""]`},
		{"type = 'boolean'\ndefault = true", `{"a":false}`, `[false]`},
		{"type = 'integer'", `{"a":9007199254740993}`, `[9007199254740993]`},
		{"type = 'integer'\nlist = true", `{"a":[7.0,1e2]}`, `[[7,100]]`},
		{"type = 'integer'\nlist = true\ndefault = []", `{}`, `[[]]`},
		{"type = 'number'", `{"a":0.12345678901234567890123}`, `[0.12345678901234567890123]`},
		{"type = 'date'\ndefault = 2026-01-31", `{}`, `["2026-01-31"]`},
		{"type = 'date'", `{"a":"2026-02-30"}`, "`a` must be a date"},
		{"type = 'date'\nlist = true", `{"a":["yesterday"]}`, "`a` has an item that must be a date"},
		{"type = 'timestamp'", `{"a":"2026-01-01T00:30:00.5+01:00"}`, `["2025-12-31T23:30:00.5Z"]`},
		{"type = 'timestamp'\ndefault = 2026-01-01T00:00:00Z", `{}`, `["2026-01-01T00:00:00Z"]`},
		{"type = 'timestamp'", `{"a":"2026-01-01 00:30"}`, "`a` must be a time with its zone"},
		{"type = 'object'\ndefault = {b = 1}", `{}`, `[{"b":1}]`},
		{"type = 'uuid'\nattribute = 'store'", `{"a":"other"}`, `["2"]`},
		{"type = 'text'\nattribute = 'region'", `{"a":"eu"}`, "needs the attribute `region`"},
	} {
		m, err := Parse("shop.toml", oneTool+c.keys)
		if err != nil {
			t.Fatal(err)
		}
		if err := registry.CheckSchema(m.Tools[0].Input(true)); err != nil {
			t.Errorf("%s: %v", c.keys, err)
		}
		bound, denial := m.Tools[0].Bind(asArgument(json.RawMessage(c.args)).(map[string]any), map[string]string{"store": "2"})
		got := encode(bound.Params)
		if denial != nil {
			got = denial.Reason
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s with %s: got %s, want %s", c.keys, c.args, got, c.want)
		}
	}
}

func TestARevisionFollowsWhatWouldRun(t *testing.T) {
	const text = oneTool + "type = 'integer'\ndefault = 1\nmax = 5"
	revision := func(text string) string {
		m, err := Parse("shop.toml", text)
		if err != nil {
			t.Fatal(err)
		}
		return m.Tools[0].Revision()
	}
	for edit, changes := range map[[2]string]bool{
		{"$1", "$1 + 1"}: true, {"default = 1", "default = 2"}: true, {`"a"`, `"b"`}: true,
		{"What.", "Which."}: false, {"max = 5", "max = 6"}: false, {"1.0.0", "1.1.0"}: false,
	} {
		if got := revision(text) != revision(strings.Replace(text, edit[0], edit[1], 1)); got != changes {
			t.Errorf("%q changes the revision: %t", edit, got)
		}
	}
}
