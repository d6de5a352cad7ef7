package e2e

import "testing"

func TestTheLeadsOfAReleaseAreErasedOnceTheirModuleIsUpgraded(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(r releasedSite) {
		r.loadStore()
		srv := r.serve()
		ada, party, lead := srv.restLogin("ada"), r.facts.text("party"), r.facts.text("lead")
		ada.run("lead/update", object{"id": lead, "party_id": party, "contact_name": "Kim Example"})
		confirmation := "/records/party/" + party + "/run/erase"
		v := srv.visitor().open(confirmation).signIn("ada").says("1 lead linked to the party: no module says what to erase there.").visitor

		r.run("module", "upgrade", "crm")
		v.open(confirmation).says("1 lead linked to the party: title, contact name, contact email and history.").form("Erase party").submit().says("Erase: done")
		v.open("/records/lead/"+lead).says("(erased)").lacks("Kim Example", "Office chairs")
	})
}
