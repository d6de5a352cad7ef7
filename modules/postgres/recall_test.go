package postgres

import (
	"net/http"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestAnApprovedResultFollowsThePolicy(t *testing.T) {
	t.Parallel()
	const (
		access = "table_access: {default: read_write}\n"
		sql    = "UPDATE people SET n = 1 WHERE id = 1 RETURNING email, phone"
	)
	url := execute(t, storetest.Database(t), "CREATE TABLE people AS SELECT 1 AS id, 0 AS n, 'pat@example.test' AS email, '0101' AS phone")
	p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, access+"column_masks: {people: {phone: full-redact}}")})
	step := prepareStep(t, p, sql)
	kept, err := approve(t, step, preview(t, step))
	if err != nil {
		t.Fatal(err)
	}
	const shown, withheld = `"rows":[{"email":"pat@example.test","phone":"***"}],"rowCount":1`, `"rows":[],"rowCount":1,"truncated":true,"note":"The statement ran.`
	for _, c := range []struct{ policy, want, untrusted string }{
		{access, shown, ""},
		{access + "column_masks: {people: {phone: full-redact, email: null-out}}", withheld, ""},
		{access + "column_masks: {}", shown, ""},
		{access + "labels: {untrusted_columns: [people.email]}", shown, "public.people.email"},
		{"table_access: {default: deny}", withheld, ""},
	} {
		post(t, p.PolicyHandler(), c.policy, http.StatusOK)
		got, err := find(t, p, writer(), "query").Recall(t.Context(), tool.Call{Caller: writer(), Args: map[string]any{"sql": sql}}, kept)
		if has(t, string(got.JSON), c.want); err != nil || got.Untrusted != c.untrusted {
			t.Errorf("%s: untrusted for %q, %v", c.policy, got.Untrusted, err)
		}
	}
}
