package e2e

import (
	"strings"
	"testing"
	"time"
)

// postSales posts invoices with one line each. March has a loss, and February nothing.
func (o office) postSales() {
	o.t.Helper()
	bolt := o.create("party", object{"name": "Bolt <b>& Sons</b>", "city": "Ulm"})
	for _, sale := range []struct {
		party, date, currency string
		price                 int
	}{
		{o.acme, "2024-12-30", "EUR", 10000}, {o.acme, "2025-01-15", "EUR", 25000}, {bolt, "2025-01-31", "EUR", 5001},
		{bolt, "2025-03-01", "EUR", -12000}, {o.acme, "2025-04-02", "EUR", 18000}, {o.acme, "2025-01-20", "JPY", 1500},
	} {
		o.rest.run("invoice/post", object{"id": o.create("invoice", object{
			"party_id": sale.party, "issue_date": sale.date, "currency": sale.currency,
			"lines": []object{{"description": "Tea", "unit_price_minor": sale.price, "tax_rate_bp": 1000}},
		})})
	}
}

func TestTotalsOfAList(t *testing.T) {
	eachOffice(t, fleetManifest, func(o office) {
		o.ada.open("/records/invoice/totals").says("Nothing to add up")
		o.postSales()
		o.draft()
		for query, want := range map[string]string{
			"invoice/totals?by.state=posted":                             "Dec 2024 100.00 EUR 1 Jan 2025 300.01 EUR 2 Mar 2025 -120.00 EUR 1 Apr 2025 180.00 EUR 1 All 460.01 EUR 5 JPY",
			"invoice/totals?per=week":                                    "Week 1, 2025 100.00 EUR 1",
			"invoice/totals?per=quarter":                                 "Q1 2025 180.01 EUR 3 Q2 2025 180.00 EUR 1 No issue date 23.00 EUR 1",
			"invoice/totals?per=year&measure=count":                      "2024 1 2025 5 No issue date 1 All 7",
			"invoice/totals?per=day&q=bolt":                              "31 Jan 2025 50.01 EUR 1 1 Mar 2025 -120.00 EUR 1 All -69.99 EUR 2",
			"invoice/totals?group=party_id":                              "Acme 553.00 EUR 4 Bolt <b>& Sons</b> -69.99 EUR 2",
			"invoice/totals?group=party_id.city&measure=count":           "No city 5 Ulm 2",
			"invoice/totals?group=state&measure=count":                   "draft 1 posted 6",
			"invoice/totals?measure=avg_net_minor&q=bolt":                "All -35.00 EUR 2",
			"invoice/totals?from=2025-01-15&to=31+Jan+2025":              "Records Jan 2025 300.01 EUR 2 All 300.01 EUR 2",
			"invoice/totals?date=due_date&to=2025-01-29":                 "Records Dec 2024 100.00 EUR 1 All",
			"invoice_line/totals?report=net_by_tax_rate&from=2025-04-01": "Amount Apr 2025 10% 180.00 EUR All",
			"invoice?within=revenue_by_month&from=2025-03-01":            "2 records",
			"invoice/totals?q=nobody":                                    "Nothing to add up",
			"invoice/totals?by.party_id=" + o.acme:                       "Party: Acme",
			"invoice/totals?report=tax_by_period":                        "Jan 2025 30.00 EUR 300.01 EUR",
			"invoice/totals?report=tax_by_period&q=bolt":                 "Jan 2025 5.00 EUR 50.01 EUR",
			"invoice_line/totals?report=net_by_tax_rate":                 "Jan 2025 10% 1,500 JPY",
			"invoice_line/totals?by.invoice_id.state=posted":             "Apr 2025 180.00 EUR 1 All 460.01 EUR 5",
			"invoice_line/totals?group=invoice_id.party_id":              "Acme 1,500 JPY 1",
			"invoice_line/totals?measure=max_tax_rate_bp":                "Dec 2024 10% 1",
			"invoice_line/totals?measure=sum_quantity&per=year":          "2025 5 5",
		} {
			o.ada.open("/records/" + query).is(200).says(want).isForPeople()
		}
		for _, query := range []string{"group=nothing", "group=net_minor", "per=decade", "measure=sum_number"} {
			o.ada.open("/records/invoice/totals?" + query).is(400).says("can't be grouped or measured that way")
		}
		for query, why := range map[string]string{"from=soon": "must be a date", "from=2025-02-01&to=2025-01-01": "ends before it starts", "date=state&to=2025-01-01": "no such date"} {
			o.ada.open("/records/invoice/totals?" + query).is(400).says(why)
		}
		o.ada.open("/records/invoice/totals?report=nothing").is(404)
		o.ada.open("/records/invoice/totals?within=nothing").is(404)

		// The draft stays out, also under another grouping.
		other := o.ada.open(o.ada.open("/records/invoice/totals?report=tax_by_period").hrefOf("Other totals")).says("Tax by issue date", "count in “Tax by period”")
		o.ada.open("/records/invoice/totals?" + other.form("Show").set("group", "state").set("measure", "sum_tax_minor").values.Encode()).says("Records posted 46.00 EUR 5 All")

		o.person("bob", "invoicing.user")
		bob := o.srv.visitor().open("/records/invoice/totals?group=party_id").signIn("bob").says("Hidden from you").lacks("Acme", "City").visitor
		bob.open("/records/invoice/totals?group=party_id.city").is(400).lacks("Ulm")
	})
}

func TestTotalsKeepTheLatestOfTooManyDays(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	_, v := serveRecords(s, fleetManifest)
	leads := "title,expected_close\n"
	for i := range 1002 {
		leads += "Tea," + time.Date(2020, 1, 1+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) + "\n"
	}
	s.run("import", "lead", s.file("leads.csv", leads))
	v.open("/records/lead/totals?group=expected_close&per=day&measure=count").
		says("more groups than are shown", "the last 120", "Records 3 Jan 2020 1 4 Jan 2020 1", "28 Sep 2022 1 All 1002")
}

func TestChartsInABrowser(t *testing.T) {
	t.Parallel()
	o := newOffice(newSite(t), fleetManifest)
	o.postSales()
	recent, _ := o.draft()
	o.rest.run("invoice/update", object{"id": recent, "due_date": time.Now().AddDate(0, 0, 9).Format(time.DateOnly)})
	o.rest.run("invoice/post", object{"id": recent})

	b := newBrowser(t).open(o.srv.url+"/records").signIn("ada").press("Receivables by age").sees("Not due", "Over 90 days", "26.77 EUR").fits("totals-age")
	b.press("Invoice").press("Net by tax rate").fits("totals-two-keys").press("Other totals").sees("Amount by issue date").fits("totals-other").
		press("Show the records").sees("8 records")
	b.open(o.srv.url + "/records/invoice?q=bolt").press("Totals").sees("Net by issue date")
	wantList(t, b.texts("rect title"), "Jan 2025: 50.01 EUR Feb 2025: no records Mar 2025: -120.00 EUR")
	sides := script[[]string](b, `() => [...document.querySelectorAll("rect")].map(bar => {
		const zero = document.querySelector("line.zero").getBBox().y, { y, height } = bar.getBBox();
		return height === 0 ? "none" : y + height < zero + 1 ? "above" : y > zero - 1 ? "below" : "across";
	})`)
	wantList(t, sides, "above none below")
	b.press("Take all records").sees("nothing is converted").fits("totals-months")
	b.choose("Group by", "Party").choose("Measure", "Total").press("Show").sees("Total by party").fits("totals-parties")
	if got := strings.Join(b.texts("tfoot td"), " "); got != "532.78 EUR 6 1,650 JPY 1" {
		t.Errorf("the totals are %s", got)
	}
}
