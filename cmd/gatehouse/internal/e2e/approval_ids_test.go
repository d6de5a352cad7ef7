package e2e

import (
	"fmt"
	"testing"
)

func TestApprovingFortyInvoicesInTheBrowser(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("ada", businessGroups+",base.manager")
	srv := s.serve()
	ada, a := srv.restLogin("ada"), srv.session(s.token("ada", businessGroups))
	ada.run("own_company/update", object{"name": "Example Works Ltd", "city": "Bonn"})
	var ids []string
	for i := 1; i <= 40; i++ {
		party := ada.run("party/create", object{"name": fmt.Sprintf("<b>Firm</b> %d", i), "city": "Oslo"}).text("id")
		ids = append(ids, ada.run("invoice/create", object{"party_id": party, "currency": []string{"JPY", "EUR"}[i%2], "lines": []object{
			{"description": "Tea", "quantity": 1.5, "unit_price_minor": 1000 * i, "tax_rate_bp": 1000},
		}}).text("id"))
	}

	plan := a.held("invoice__post", object{"ids": ids}).text("plan_id")
	b := newBrowser(t).open(srv.url+"/approvals/"+plan).signIn("ada").sees("Post 40 invoices", "<b>Firm</b> 40", "66,000 JPY", "16.50").fits("plan-of-forty")
	if rows := b.texts("#overview tbody tr"); len(rows) != 40 {
		t.Errorf("the overview has %d rows", len(rows))
	}
	b.press("Approve")
	ada.run("invoice/get", object{"id": ids[39]}).want("state", "posted")

	plan = a.held("invoice__record_payment", object{"id": ids[39], "amount_minor": 1500}).text("plan_id")
	b.open(srv.url+"/approvals/"+plan).sees("Amount (given)", "1,500 JPY").fits("plan-with-inputs")
}
