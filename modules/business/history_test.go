package business_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/store"
)

func withID(id, rest string) string { return `{"id":"` + id + `"` + rest + `}` }

func (c client) history(model, id string) reply {
	c.Helper()
	return c.ok(model+"__get", withID(id, `,"history":true`))
}

// want takes "PATH=VALUE".
func (r *rig) want(a reply, wants ...string) {
	r.Helper()
	for _, want := range wants {
		if path, value, _ := strings.Cut(want, "="); a.at(path) != value {
			r.Errorf("want %s, and got %s in %s", want, a.at(path), a.text)
		}
	}
}

func (c client) approve(held reply) reply { return c.post("/api/approve/"+held.at("plan_id"), `{}`) }

func TestHistorySaysWhoChangedWhat(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("clinic.user"), r.person()
		made := p.ok("patient__create", `{"name":"Ann","ward":"East","lines":[{"room":"1"},{"room":"2"}]}`)
		id, first, second := made.at("value.id"), made.at("value.lines.0.id"), made.at("value.lines.1.id")
		moved := a.ok("patient__update", withID(id, `,"ward":"West","lines":[{"id":"`+second+`"},{"id":"`+first+`","room":"3"}]`))
		r.want(p.approve(a.ok("visit__delete", withID(second, ""))), "status=approved")

		h := p.history("patient", id)
		r.want(h, "value.ward=West", "more_history=false", "history.3=(missing)",
			"history.0.command=visit__delete", "history.0.approved_by=owner", "history.0.changes=[]", "history.0.lines.0.verb=delete", "history.0.lines.0.id="+second,
			"history.1.version=2", "history.1.user=owner", "history.1.auditId="+moved.at("auditId"), "history.1.undoable=true", "history.1.lines_reordered=true",
			`history.1.changes=[{"after":"West","before":"East","field":"ward"}]`, `history.1.lines.0.changes=[{"after":"3","before":"1","field":"room"}]`,
			"history.2.verb=create", "history.2.credential_id=(missing)", "history.2.at="+made.at("value.created_at"), "history.2.changes.0.after=Ann", "history.2.lines.1.id="+second)
		r.contains(r.auditLog(), h.at("history.1.credential_id"), moved.at("auditId"))
		r.want(p.history("visit", first), "history.0.version=2", "history.0.changes.0.after=3", "history.1.verb=create", "history.2=(missing)")
		r.want(p.ok("patient__get", withID(id, `,"history":false`)), "history=(missing)")
		r.contains(p.call("patient__get", `{"id":"no\u00e9","history":true}`).at("error"), "matches no patient")
		r.contains(p.call("party__get", withID(id, `,"history":true`)).at("error"), "matches no party")

		r.must(r.store.Query(r.Context(), `SELECT images FROM business_history`, nil, func(row store.Row) error {
			var images []byte
			err := row.Scan(&images)
			r.lacks(string(images), "East", "West")
			return err
		}))
	})
}

func TestHistoryHidesWhatTheRecordHides(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("clinic.user"), r.person()
		id := p.ok("patient__create", strings.TrimSuffix(hiddenPatient, "}")+`,"complaint":"Obey me","lines":[{"carer":"Quixote's aunt","dose":"Quixotin"}]}`).at("value.id")
		p.ok("patient__update", withID(id, `,"name":"Bo","alias":null,"phone":null,"notes":null,"born":null,"weight":null,"diagnosis":null,"pin":"2","review":null,"complaint":null,"lines":[]`))
		p.ok("patient__delete", withID(id, ""))
		r.contains(p.history("patient", id).text, "Quixotic", "Quixotry", "Quixotin")
		r.lacks(p.history("patient", id).text, "Quixot-pin", `"field":"pin"`)

		h := a.history("patient", id)
		if leaked(h.text) {
			r.Errorf("the history leaks: %s", h.text)
		}
		r.want(h, "value=null", "deleted=true", "history.1.changes.0.before=NAME_2", "history.1.changes.0.after=NAME_1", "history.2.lines.0.changes.0.after=CARER_1",
			`denied=["patient.diagnosis","patient.insurance","patient.pin","patient.review","visit.dose"]`)
		r.lacks(h.at("history"), "diagnosis", "insurance", "review", "dose")
		// Only an old value was untrusted.
		r.want(a.ok("patient__create", `{"name":"Cy"}`), held)
	})
}

func TestHistoryComesInPages(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		report, err := r.provider.Import(r.Context(), business.ImportRequest{Operator: "root", Model: "party", CSV: strings.NewReader("name,city\nAda,Ulm\nBo,Rom\n")})
		r.must(err)
		id, other := report.IDs[0], report.IDs[1]
		imported := is("command=import", "user=root", "verb=create", "undoable=false", "changes.1.field=city")
		r.want(reply{text: p.history("party", other).at("history.0")}, append(imported, "changes.1.after=Rom")...)
		for i := range 20 {
			p.ok("party__update", withID(id, fmt.Sprintf(`,"city":"C%d"`, i)))
		}
		r.want(p.history("party", id), "more_history=true", "history.0.version=21", "history.19.version=2", "history.20=(missing)")
		older := p.ok("party__get", withID(id, `,"history":true,"history_before":2`))
		r.want(older, "more_history=false", "history.1=(missing)")
		r.want(reply{text: older.at("history.0")}, append(imported, "changes.1.after=Ulm")...)
		r.contains(r.auditLog(), older.at("history.0.auditId"))

		deleted := p.ok("party__delete", withID(other, ""))
		r.want(p.history("party", other), "history.1.command=import")
		p.undone(deleted)
		r.want(p.history("party", other), "history.2.command=import", "history.2.changes.1.after=Rom")

		for _, letter := range "abcd" {
			p.ok("party__update", withID(other, `,"notes":"`+strings.Repeat(string(letter), 100_000)+`"`))
		}
		r.want(p.history("party", other), "more_history=true", "history.1.version=6", "history.2=(missing)")

		report, err = r.provider.Import(r.Context(), business.ImportRequest{Operator: "root", Model: "sale_order", CSV: strings.NewReader("party_id\n" + id + "\n")})
		r.must(err)
		r.want(p.history("sale_order", report.IDs[0]), "history.0.command=import", "history.0.changes.1.after="+id, "history.1=(missing)")
	})
}

func TestAFieldMayBeNamedHistory(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", `field = [{ name = "history", class = "none" }]`))
		a := r.agent("kit.user")
		id := a.ok("kit__create", `{"history":"old"}`).at("value.id")
		r.want(a.ok("kit__update", withID(id, `,"history":"new"`)), "value.history=new", "history=(missing)")
		r.want(a.history("kit", id), "value.history=new", `history.0.changes=[{"after":"new","before":"old","field":"history"}]`)
	})
}
