package e2e

import (
	"testing"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestAnApprovedResultIsShownUnderTodaysMasks(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addShop().execute("INSERT INTO orders (note) VALUES ('Hidden later')")
	s.file("policy.yaml", shopPolicy+"approvals: {writes: true}")
	s.person("ada", "sql.write,sql.approver")
	token, srv := s.token("ada", "sql.write"), s.serve()
	a := srv.session(token)
	write := object{"sql": "DELETE FROM orders WHERE id = 1 RETURNING note", "intent": "a test"}
	plan := a.held("query", write).text("plan_id")
	srv.restLogin("ada").approve(plan).is(200)
	outcome := func() doc {
		return content(a.call("plan__get", object{"id": plan}), false).want("value.status", "approved")
	}
	outcome().want("value.result.rows.0.note", "Hidden later")

	srv.send("POST /admin/policy", shopPolicy+"column_masks: {orders: {note: full-redact}}", bearer(indexerToken)).is(200)
	fetched, repeated := outcome().want("value.result.rowCount", 1), content(a.call("query", write), false).want("repeat_of.plan_id", plan)
	wantWords(t, fetched.text("value.result.note"), "withheld")
	wantNoWords(t, fetched.String()+repeated.String(), "Hidden later")
}

func TestTheApproverLearnsThatMasksChoseTheRows(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.addShop()
	db.execute("INSERT INTO orders (note) VALUES ('keep'), ('keep')")
	s.file("policy.yaml", shopPolicy+"column_masks: {orders: {note: consistent-hash}}")
	s.person("ada", "sql.write,sql.approver")
	token, srv := s.token("ada", "sql.write"), s.serve()
	write := object{"sql": "DELETE FROM orders WHERE id NOT IN (SELECT id FROM orders WHERE note = 'keep')", "intent": "a test"}
	const why = "chooses rows by the masked column `public.orders.note`"
	plan := srv.restLogin("ada").plan(srv.session(token).held("query", write).text("plan_id"))
	wantWords(t, plan.want("effect.row_count", 2).text("held_because"), why)

	// Another reason to hold it doesn't hide this one.
	srv.send("POST /admin/policy", shopPolicy+"approvals: {writes: true}", bearer(indexerToken)).is(200)
	write["idempotency_key"] = "again"
	wantWords(t, srv.session(token).held("query", write).text("reason"), "approvals.row_changes", why)
	db.wantRows("orders", 2)
}

func TestDoctorNamesAHotStandby(t *testing.T) {
	t.Parallel()
	s, cluster := newSite(t), storetest.NewCluster(t)
	s.addShopAt(cluster.URL).execute("COPY (SELECT WHERE false) TO PROGRAM 'touch standby.signal'")
	cluster.Stop()
	cluster.Start()
	wantWords(t, s.try("", "doctor").stdout, "is a hot standby", "every write is refused")
}
