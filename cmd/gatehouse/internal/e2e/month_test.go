package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gatehouse/gatehouse/store/storetest"
)

const monthGroups = "base.manager,product.manager,crm.user,sales.user,invoicing.manager,inventory.user,purchase.manager"

// A month is a firm whose agent does the work, and whose owner approves. Each
// figure that the agent sends also goes to a ledger in Postgres, which works out
// the results in its own arithmetic.
type month struct {
	*testing.T
	agent     *mcp.ClientSession
	owner     restUser
	ledger    *pgx.Conn
	approvals int
	seen      strings.Builder
}

const monthLedger = `
	CREATE TABLE price (sku text PRIMARY KEY, euros numeric, percent numeric);
	CREATE TABLE line (invoice text, sku text, quantity numeric, percent_off numeric);
	CREATE TABLE paid (invoice text, cents numeric);
	CREATE VIEW rate AS
		SELECT invoice, percent, sum(round(quantity * euros * (100 - percent_off))) AS net FROM line JOIN price USING (sku) GROUP BY 1, 2;
	CREATE VIEW invoice AS
		SELECT invoice, sum(net) AS net, sum(round(net * percent / 100)) AS tax,
		       (SELECT coalesce(sum(cents), 0) FROM paid WHERE paid.invoice = rate.invoice) AS paid
		FROM rate GROUP BY 1`

func TestASmallCompanyRunsAMonth(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.run("module", "install", "sales_stock")
		s.run("module", "install", "purchase")
		s.person("ada", monthGroups)
		srv := s.serve()
		ledger, err := pgx.Connect(t.Context(), storetest.Database(t))
		must(t, err)
		defer func() { must(t, ledger.Close(t.Context())) }()
		m := &month{T: t, agent: s.officialClient(srv.httpTransport(s.token("ada", monthGroups)), sessionRevision), owner: srv.restLogin("ada"), ledger: ledger}
		m.note(monthLedger)

		m.approved("own_company__update", object{"name": "Example Supplies", "time_zone": "Europe/Berlin"})
		m.importCustomersAndPrices()
		item := m.buyStock()
		drafts := m.sell(40)
		m.call("stock_item__get", object{"id": item}).want("value.on_hand", m.figure(`SELECT trim_scale(500 - sum(quantity)) FROM line WHERE sku = 'ROPE'`))
		m.postAll(drafts)
		m.collect(drafts)
		m.close(drafts)
		m.checkFigures(drafts)

		if m.approvals != 13 {
			t.Errorf("the owner approved %d times", m.approvals)
		}
		m.call("invoice__pdf", object{"id": drafts[0]}).has("value.url")
		wantNoWords(t, m.seen.String(), "Customer 3")
	})
}

func (m *month) try(name string, arguments object) (answer doc, failed bool) {
	m.Helper()
	result, err := m.agent.CallTool(m.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
	must(m.T, err)
	answer = parse(m.T, result.Content[0].(*mcp.TextContent).Text)
	m.seen.WriteString(answer.String())
	return answer, result.IsError
}

func (m *month) call(name string, arguments object) doc {
	m.Helper()
	answer, failed := m.try(name, arguments)
	if failed || answer.text("status") != "ok" {
		m.Fatalf("%s: %s", name, answer)
	}
	return answer
}

func (m *month) approved(name string, arguments object) doc {
	m.Helper()
	held, _ := m.try(name, arguments)
	plan := held.want("approval_required", true).text("plan_id")
	m.owner.approve(plan).is(200)
	m.approvals++
	return m.call("plan__get", object{"id": plan}).at("value.result")
}

func (m *month) note(statement string, args ...any) {
	m.Helper()
	_, err := m.ledger.Exec(m.Context(), statement, args...)
	must(m.T, err)
}

func (m *month) figure(query string, args ...any) json.Number {
	m.Helper()
	var text string
	must(m.T, m.ledger.QueryRow(m.Context(), `SELECT (`+query+`)::text`, args...).Scan(&text))
	return json.Number(text)
}

func (m *month) importCustomersAndPrices() {
	customers := "Customers, March\n\nFirst Name;Last Name;City\n"
	for i := range 8 {
		customers += fmt.Sprintf("Customer;%d;Ulm\n", i)
	}
	m.call("party__bulk_create", object{"csv": customers + "Supplier;One\n", "columns": object{"First Name": "name", "Last Name": "name"}}).want("value.created", 9)
	m.call("product__bulk_create", object{"csv": "SKU,Name,List price,Tax rate\nROPE,Rope,3.99,19\nHOUR,Fitting,80,8.875%\nBOOK,Manual,12.35,7\n"}).want("value.created", 3)
	m.call("product__bulk_create", object{"csv": "sku;list price\nROPE;4,15\nBOOK;12,35\n", "match_on": "sku", "on_match": "update"}).want("value.updated", 1)
	m.note(`INSERT INTO price VALUES ('ROPE', 4.15, 19), ('HOUR', 80, 8.875), ('BOOK', 12.35, 7)`)
}

// find gives the id of the record that has a value.
func (m *month) find(model, field, value string) string {
	m.Helper()
	return m.call(model+"__list", object{"filter": []object{{"field": field, "op": "eq", "value": value}}}).want("value.1", nil).text("value.0.id")
}

// buyStock leaves 500 metres of rope, and their bill partly paid.
func (m *month) buyStock() (item string) {
	rope := m.find("product", "sku", "ROPE")
	item = m.call("stock_item__create", object{"product_id": rope}).text("value.id")
	order := m.call("purchase_order__create", object{"party_id": m.find("party", "name", "supplier one"), "lines": []object{
		{"product_id": rope, "stock_item_id": item, "quantity": 500, "unit_price_minor": 150, "discount_bp": 250},
	}}).at("value")
	m.approved("purchase_order__place", object{"id": order.text("id")})
	m.call("purchase_order_line__receive", object{"id": order.text("lines.0.id"), "quantity": 120.5, "date": "2026-03-02"})
	m.call("purchase_order__receive", object{"id": order.text("id"), "date": "2026-03-04"})
	bill := m.call("purchase_order__draft_bill", object{"id": order.text("id")}).text("created.0.id")
	m.call("supplier_bill__update", object{"id": bill, "issue_date": "2026-03-04", "reference": "R-17"})
	// 731.25 after the discount, and 138.94 of tax.
	m.approved("supplier_bill__post", object{"id": bill}).want("value.total_minor", 87019)
	m.approved("supplier_bill__record_payment", object{"id": bill, "amount_minor": 50000, "date": "2026-03-20"}).want("value.due_minor", 37019)
	return item
}

// sell quotes, confirms and delivers orders, and gives their draft invoices.
func (m *month) sell(count int) (drafts []string) {
	random := rand.New(rand.NewPCG(3, 2026))
	skus := []string{"ROPE", "HOUR", "BOOK"}
	quotes := make([]object, count)
	for i := range quotes {
		var lines []object
		for _, sku := range append([]string{"ROPE"}, skus[random.IntN(3)], skus[random.IntN(3)]) {
			quantity, discount := json.Number(fmt.Sprintf("%d.%02d", 1+random.IntN(4), 25*random.IntN(4))), []int{0, 0, 500, 1250}[random.IntN(4)]
			lines = append(lines, object{"product_id": sku, "quantity": quantity, "discount_bp": discount})
			m.note(`INSERT INTO line VALUES ($1, $2, $3::text::numeric, $4::int / 100.0)`, fmt.Sprint(i), sku, quantity.String(), discount)
		}
		quotes[i] = object{"party_id": fmt.Sprint("customer ", i%8), "order_date": "2026-03-05", "lines": lines}
	}
	var orders []string
	for _, id := range m.call("sale_order__bulk_create", object{"rows": quotes}).at("value.ids").items() {
		orders = append(orders, id.value.(string))
	}
	for i, made := range m.call("sale_order__confirm", object{"ids": orders}).at("created").items() {
		drafts = append(drafts, made.want("model", "invoice").text("id"))
		m.note(`UPDATE line SET invoice = $1 WHERE invoice = $2`, drafts[i], fmt.Sprint(i))
	}
	first := m.call("sale_order__get", object{"id": orders[0]}).text("value.lines.0.id")
	m.call("sale_order_line__deliver", object{"id": first, "quantity": 0.5, "date": "2026-03-06"})
	m.call("sale_order__deliver", object{"ids": orders, "date": "2026-03-09"}).want("value.0.delivered", true)
	return drafts
}

// postAll makes the first half due in the future, and the second 45 days ago.
func (m *month) postAll(drafts []string) {
	for i, days := range []int{15, -45} {
		m.call("invoice__update", object{"ids": drafts[20*i : 20*i+20], "issue_date": "2026-03-10", "due_date": time.Now().AddDate(0, 0, days).Format(time.DateOnly)})
	}
	posted := m.approved("invoice__post", object{"ids": drafts})
	for i := range drafts {
		posted.want(fmt.Sprint("value.", i, ".number"), fmt.Sprintf("INV-2026-%05d", i+1))
	}
}

func (m *month) collect(invoices []string) {
	m.approved("invoice__record_payment", object{"ids": invoices[15:25], "date": "2026-03-20"})
	m.note(`INSERT INTO paid SELECT invoice, net + tax FROM invoice WHERE invoice = ANY($1)`, invoices[15:25])
	m.approved("invoice__record_payment", object{"ids": invoices[30:], "amount_minor": 500, "date": "2026-03-21"})
	m.note(`INSERT INTO paid SELECT unnest($1::text[]), 500`, invoices[30:])
	wrong := m.approved("payment__create", object{"invoice_id": invoices[1], "amount_minor": 700, "date": "2026-03-22"})
	m.approved("payment__reverse", object{"id": wrong.text("value.id")})

	// The first credit lowers what is due. The second is for a paid invoice, and is refunded.
	var note string
	for _, invoice := range []string{invoices[0], invoices[15]} {
		note = m.call("invoice__create", object{
			"party_id": m.call("invoice__get", object{"id": invoice}).text("value.party_id"), "credit_for_id": invoice, "issue_date": "2026-03-25",
			"lines": []object{{"product_id": m.find("product", "sku", "ROPE"), "quantity": -0.5}},
		}).text("value.id")
		m.approved("invoice__post", object{"id": note})
		m.note(`INSERT INTO line VALUES ($1, 'ROPE', -0.5, 0)`, "credit "+invoice)
	}
	m.approved("invoice__refund", object{"id": note, "date": "2026-03-26"})
	m.note(`INSERT INTO paid SELECT invoice, net + tax FROM invoice WHERE invoice = $1`, "credit "+invoices[15])
}

func (m *month) close(invoices []string) {
	m.approved("own_company__update", object{"lock_date": "2026-03-31"})
	late := m.call("invoice__create", object{"party_id": m.find("party", "name", "customer 0"), "issue_date": "2026-03-31", "lines": []object{{"unit_price_minor": 100}}})
	for name, arguments := range map[string]object{
		"invoice__post":           {"id": late.text("value.id")},
		"invoice__record_payment": {"id": invoices[2], "date": "2026-03-31"},
		"invoice__credit":         {"id": invoices[2], "date": "2026-03-01"},
	} {
		refusal, _ := m.try(name, arguments)
		wantWords(m.T, refusal.text("error"), "closed period")
	}
}

func (m *month) checkFigures(invoices []string) {
	m.call("invoice_line__search", object{
		"filter":    []object{{"field": "invoice_id.state", "op": "in", "value": []string{"posted", "paid"}}},
		"aggregate": object{"group_by": []object{{"field": "invoice_id.issue_date", "bucket": "month"}}, "measures": []object{{"op": "sum", "field": "amount_minor"}}},
	}).want("groups.0.sum_amount_minor", m.figure(`SELECT sum(net) FROM invoice`)).want("groups.1", nil).want("currency", "EUR")

	reports := m.call("obop__meta", object{}).at("value.modules").find("id", "invoicing").at("models").find("name", "invoice").at("reports")
	report := func(name string) doc {
		return m.call("invoice__search", reports.find("name", name).at("search").value.(object)).at("groups")
	}
	report("tax_by_period").want("0.key.issue_date", "2026-03").want("0.sum_tax_minor", m.figure(`SELECT sum(tax) FROM invoice`)).want("1", nil)
	const owed = `SELECT sum(net + tax - paid) FROM invoice WHERE replace(invoice, 'credit ', '') = ANY($1)`
	report("receivables_by_age").want("2", nil).
		want("0.key.due_date", "not due").want("0.sum_due_minor", m.figure(owed, invoices[:20])).
		want("1.key.due_date", "31-60").want("1.sum_due_minor", m.figure(owed, invoices[20:]))
	m.call("payment__search", object{"aggregate": object{"measures": []object{{"op": "sum", "field": "amount_minor"}}}}).
		want("groups.0.sum_amount_minor", m.figure(`SELECT sum(cents) FROM paid`))
	m.Logf("revenue %s, tax %s and receivables %s", m.figure(`SELECT sum(net) FROM invoice`), m.figure(`SELECT sum(tax) FROM invoice`), m.figure(owed, invoices))
}
