package manifest

import (
	"strings"
	"testing"
)

const valid = `[module]
id = "far"
version = "1.0.0"
provider = "mcp"
[upstream]
url = "https://mcp.example.com/mcp"
timeout = "5s"
[upstream.headers]
X-Key = "${FAR_KEY}"
[[group]]
name = "far.writer"
includes = ["far.reader"]
[[tool]]
name = "a.b"
group = "far.reader"
writes = false
[[tool]]
name = "put"
group = "far.writer"
`

func TestAToolWritesUnlessItSaysOtherwise(t *testing.T) {
	t.Parallel()
	m, err := Parse("f", valid)
	if err != nil || m.Tools[0].Writing() || !m.Tools[1].Writing() || len(m.Groups) != 2 {
		t.Fatalf("got %+v, %v", m, err)
	}
	if m.Tools[0].Approval = true; !m.Tools[0].Writing() {
		t.Error("a read that needs approval would not be held")
	}
}

func TestFaultsGiveTheirLine(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{`id = "far"`, `id = "plan"`, "f:2: the id `plan` is reserved"},
		{`id = "far"`, `id = "a__b"`, `f:2: "a__b" is no id`},
		{`"1.0.0"`, `"1"`, `f:3: "1" is no version`},
		{`https://`, `ftp://`, "f:6: [upstream] needs a `url`"},
		{`https://`, `https://a:hunter2@`, "f:6: `url` is stored"},
		{`"5s"`, `"1h"`, `f:7: "1h" is no timeout`},
		{`"5s"`, `5`, `f:7: this value has the wrong form; [upstream]`},
		{`${FAR_KEY}`, `hunter2`, "f:9: a manifest is stored"},
		{`${FAR_KEY}`, `${FAR KEY}`, "f:9: the header X-Key has a `${`"},
		{`FAR_KEY`, `GATEHOUSE_SECRET_KEY`, "f:9: a header may not use"},
		{`FAR_KEY`, `OBOP_TOKEN`, "f:9: a header may not use"},
		{`FAR_KEY`, `DATABASE_URL`, "f:9: a header may not use"},
		{`FAR_KEY`, `INDEXER_TOKEN`, "f:9: a header may not use"},
		{`FAR_KEY`, `PGPASSWORD`, "f:9: a header may not use"},
		{`X-Key`, `Idempotency-Key`, "f:9: the header Idempotency-Key belongs"},
		{`["far.reader"]`, `["privacy.unmasked"]`, `f:12: "privacy.unmasked" is no group`},
		{`group = "far.reader"`, `group = "sql.read"`, `f:15: "sql.read" is no group`},
		{`writes = false`, `confirm = true`, `f:16: unknown key "confirm"`},
		{`writes = false`, `writes = "no"`, `f:16: this value has the wrong form; [[tool]]`},
		{`writes = false`, `personal = "to"`, `f:16: this value has the wrong form; [[tool]]`},
		{`writes = false`, `personal = ["to[].email"]`, `f:16: "to[].email" is no path`},
		{`writes = false`, `personal_results = ["a..b"]`, `f:16: "a..b" is no path`},
		{`writes = false`, `personal_results = ["a", "a"]`, "f:16: `a` is named twice"},
		{`group = "far.writer"`, ``, `f:17: "" is no group`},
		{`"put"`, `"a_b"`, "f:18: two tools would appear as `far__a_b`"},
		{`"put"`, `"` + strings.Repeat("x", 60) + `"`, "f:18: `far__x"},
	} {
		_, err := Parse("f", strings.Replace(valid, c[0], c[1], 1))
		if err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v; want %s", c[1], err, c[2])
		}
	}
}
