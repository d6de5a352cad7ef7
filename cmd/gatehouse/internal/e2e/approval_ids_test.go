package e2e

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
)

// fitsADesk wants no table to scroll sideways in a window of 1280 pixels.
func (b *browser) fitsADesk() *browser {
	b.t.Helper()
	act(b, "resize", chromedp.EmulateViewport(1280, 800))
	wantList(b.t, script[[]string](b, `() => [...document.querySelectorAll(".scroll-box")].
		filter(box => box.checkVisibility() && box.scrollWidth > box.clientWidth).map(box => box.ariaLabel)`), "")
	return b
}

func TestApprovingFortyInvoicesInTheBrowser(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("ada", businessGroups+",base.manager")
	srv := s.serve()
	ada, a := srv.restLogin("ada"), srv.session(s.token("ada", businessGroups))
	ada.run("own_company/update", object{"name": "Example Works Ltd", "city": "Bonn"})
	var ids []string
	for i := 1; i <= 40; i++ {
		party := ada.run("party/create", object{"name": fmt.Sprintf("<b>Firm</b> %d of Mühlhausen & Partners Ltd", i), "city": "Oslo"}).text("id")
		ids = append(ids, ada.run("invoice/create", object{"party_id": party, "issue_date": "2025-01-15", "currency": []string{"JPY", "EUR"}[i%2], "lines": []object{
			{"description": "Tea", "quantity": 1.5, "unit_price_minor": 1000 * i, "tax_rate_bp": 1000},
		}}).text("id"))
	}

	plan := a.held("invoice__post", object{"ids": ids}).text("plan_id")
	b := newBrowser(t).open(srv.url+"/approvals/"+plan).signIn("ada").sees("Post 40 invoices", "<b>Firm</b> 40", "66,000 JPY", "16.50").fits("plan-of-forty")
	if rows := b.texts("#overview tbody tr"); len(rows) != 40 {
		t.Errorf("the overview has %d rows", len(rows))
	}
	wantList(t, b.texts("#overview th"), "Invoice Party Total Issue date Due date State Number Net Tax")
	wantList(t, b.texts("#overview tfoot td:is(:first-child, :nth-child(3))"), "Sum in EUR 6,600.00 EUR Sum in JPY 693,000 JPY")
	wantNoWords(t, b.sees("15 Jan 2025", "Filled in on approval").fitsADesk().text(), "Not compared")
	b.press("Approve")
	b.open(srv.url + "/records/invoice").sees("Total\tDue\tState").fits("records-long-names").fitsADesk().press("INV-").fits("records-long-invoice").fitsADesk()
	ada.run("invoice/get", object{"id": ids[39]}).want("state", "posted")

	plan = a.held("invoice__record_payment", object{"id": ids[39], "amount_minor": 1500}).text("plan_id")
	b.open(srv.url+"/approvals/"+plan).sees("Amount (given)", "1,500 JPY").fits("plan-with-inputs")
}
