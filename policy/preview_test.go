package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/internal/preview"
)

func ticketsTable() policy.Table {
	return policy.Table{
		Schema: "public", Name: "tickets", Key: []string{"id"}, Stored: true,
		Columns: []preview.Column{{Name: "id", Type: "integer"}, {Name: "owner", Type: "integer"}, {Name: "body", Type: "text"}},
	}
}

func TestPreviewOfLargeStatements(t *testing.T) {
	p, repeat := parse(t, "table_access: {default: read_write}").Databases[0].Policy, strings.Repeat
	for _, sql := range []string{
		"UPDATE tickets SET owner = " + repeat("id + ", 900) + "1 WHERE id = 1",
		"DELETE FROM tickets WHERE id = " + repeat("(SELECT ", 200) + "1" + repeat(")", 200),
		"INSERT INTO tickets VALUES " + repeat("(1, DEFAULT, 'a'), ", 2000) + "(1, 2, 'a')",
	} {
		v := p.Decide(nil, policy.Request{SQL: sql, MayWrite: true})
		if shown, err := p.Preview(v, ticketsTable()); err != nil || shown.Rows == "" {
			t.Errorf("%.40s: %s %v %s", sql, v.Reason, err, shown.Unknown)
		}
	}
}

func TestPreviewDistrustsThePrinter(t *testing.T) {
	p := parse(t, "table_access: {default: read_write}").Databases[0].Policy
	v := p.Decide(nil, policy.Request{SQL: "DELETE FROM tickets WHERE (id > 1 AND owner > 1) IS NULL", MayWrite: true})
	if shown, err := p.Preview(v, ticketsTable()); err != nil || shown.Unknown == "" && !strings.Contains(shown.Rows, "1) IS NULL") {
		t.Errorf("the parentheses are lost: %s, %v", shown.Rows, err)
	}
}

// FuzzPreview checks that a preview is one read, of no table that its write doesn't name.
func FuzzPreview(f *testing.F) {
	seed(f)
	s := load[suite](f, "testdata/cases/labels.yaml")
	p, catalog := parse(f, s.Policy).Databases[0].Policy, loadCatalog(f, s.Catalog)
	f.Fuzz(func(t *testing.T, sql string) {
		v := p.Decide(catalog, policy.Request{SQL: sql, MayWrite: true})
		if !v.Allowed || !v.Writes {
			return
		}
		table := ticketsTable()
		table.Schema, table.Name = v.Target.Schema, v.Target.Name
		shown, err := p.Preview(v, table)
		if err != nil || (shown.Rows == "") == (shown.Unknown == "") {
			t.Fatalf("%+v, %v", shown, err)
		}
		if shown.Rows == "" {
			return
		}
		read := p.Decide(catalog, policy.Request{SQL: shown.Rows})
		if !read.Allowed || slices.ContainsFunc(read.Tables, func(name string) bool { return !slices.Contains(v.Tables, name) }) {
			t.Fatalf("%s\n%s %q", shown.Rows, read.Reason, read.Tables)
		}
	})
}
