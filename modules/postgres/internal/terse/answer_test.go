package terse

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/visible"
	"github.com/gatehouse/gatehouse/policy"
)

func TestMain(m *testing.M) {
	// A seed on the command line comes later, and wins.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func entry(name string, columns, enumValues int, comment string) Entry {
	t := &visible.Table{Name: policy.Name{Schema: "public", Name: name}, Comment: comment}
	for i := range columns {
		t.Columns = append(t.Columns, visible.Column{Name: fmt.Sprint("c", i), Type: "text"})
	}
	for i := range enumValues * min(1, columns) {
		t.Columns[0].Enum = append(t.Columns[0].Enum, fmt.Sprint("v", i))
	}
	return Entry{Table: t}
}

func TestAnswersKeepToTheirSize(t *testing.T) {
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.StringN(0, 5, -1).Draw(t, "part"), rapid.SampledFrom([]int{0, 1, 30, 3000}).Draw(t, "times"))
	})
	entries := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Entry {
		sizes := rapid.SampledFrom([]int{0, 1, 3, 20, 1500})
		return entry(rapid.StringN(1, 20, -1).Draw(t, "name"), sizes.Draw(t, "columns"), sizes.Draw(t, "values"), text.Draw(t, "comment"))
	}), 0, 12)
	rapid.Check(t, func(t *rapid.T) {
		a := Answer{
			About: About{Note: text.Draw(t, "note")}, Tables: entries.Draw(t, "tables"), Others: entries.Draw(t, "others"),
			Searched: rapid.Bool().Draw(t, "searched"), NotFound: []NotFound{{Name: text.Draw(t, "missing")}}, AuditID: strings.Repeat("0", 26),
		}
		maxBytes := rapid.IntRange(200, 40_000).Draw(t, "maxBytes")
		encoded, described := a.Encode(maxBytes)
		var got wire
		if err := json.Unmarshal(encoded, &got); err != nil || len(encoded) > maxBytes || described != len(got.Tables) {
			t.Fatalf("%d bytes for %d tables: %v", len(encoded), described, err)
		}
		if missing := len(a.Tables) + len(a.Others) - described; missing > 0 && got.LeftOut.Tables != missing || described < len(a.Tables) && !got.Truncated {
			t.Fatalf("it doesn't say that %d tables are missing: %s", missing, encoded)
		}
		for i, table := range got.Tables {
			if table.Name != a.Tables[i].Name.Name || len(table.Columns)+table.ColumnsLeftOut != len(a.Tables[i].Columns) {
				t.Fatalf("table %d is %+v", i, table)
			}
		}
	})
}

func TestAHugeTableLeavesRoom(t *testing.T) {
	a := Answer{Tables: []Entry{entry("best", 1, 0, ""), entry("wide", 1500, 5000, strings.Repeat("long ", 5000)), entry("small", 3, 2, "Kept whole")}}
	encoded, _ := a.Encode(3000)
	for _, want := range []string{`"columns_left_out":`, "… 4995 more)", `"comment":"Kept whole"`, `enum('v0','v1')`, `"truncated":true`} {
		if !strings.Contains(string(encoded), want) {
			t.Errorf("missing %s in %s", want, encoded)
		}
	}
}

func TestTheBestTableComesFirst(t *testing.T) {
	best, other := entry("best", 30, 9, strings.Repeat("long ", 30)), entry("other", 30, 0, "")
	a := Answer{Tables: []Entry{best, other, other, other}, Searched: true, AuditID: strings.Repeat("0", 26)}
	alone, _ := Answer{Tables: a.Tables[:1], Others: a.Tables[1:], AuditID: a.AuditID}.Encode(10_000)
	var whole wire
	if err := json.Unmarshal(alone, &whole); err != nil {
		t.Fatal(err)
	}
	whole.Note, whole.LeftOut.Names = "", nil
	for maxBytes := 300; maxBytes < 1500; maxBytes++ {
		encoded, described := a.Encode(maxBytes)
		const oneMorePart = 80
		isWhole := strings.Contains(string(encoded), string(encode(whole.Tables[0])))
		if described == 0 || isWhole != (maxBytes >= sizeOf(whole)) || !isWhole && (described > 1 || len(encoded) < maxBytes-oneMorePart) {
			t.Fatalf("%d of %d bytes: %s", len(encoded), maxBytes, encoded)
		}
	}
}
