package e2e

import (
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const businessGroups = "base.user,crm.user,sales.user,product.manager,invoicing.manager"

func TestAnAgentTakesALeadToAnInvoice(t *testing.T) {
	t.Parallel()
	const customer = "Example Trading GmbH"
	eachStore(t, func(t *testing.T, s *site) {
		s.person("ada", businessGroups)
		srv := s.serve()
		ada := srv.restLogin("ada")
		ada.run("party/create", object{"name": customer, "city": "Bonn"})

		client, seen := s.officialClient(srv.httpTransport(s.token("ada", businessGroups)), sessionRevision), ""
		call := func(name string, arguments object) doc {
			t.Helper()
			result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
			must(t, err)
			seen += encode(result)
			return content(parse(t, encode(object{"result": result})), false).want("status", "ok").at("value")
		}
		party := call("party__list", object{}).want("0.name", "NAME_1").text("0.id")
		call("party__list", object{"filter": []object{{"field": "name", "op": "eq", "value": "NAME_1"}}}).want("0.id", party)
		lead := object{"id": call("lead__create", object{"title": "Office chairs", "party_id": party}).want("stage", "new").text("id")}
		call("lead__qualify", lead)
		call("lead__mark_won", lead).want("stage", "won")

		// 19% of 3,097 is 588.43. Rounded line by line it would be 569 + 10 + 10.
		// 7% of 150 is 10.5, which goes up.
		chair := call("product__create", object{"name": "Chair", "list_price_minor": 999, "tax_rate_bp": 1900}).text("id")
		order := call("sale_order__create", object{"party_id": party, "lead_id": lead["id"], "lines": []object{
			{"product_id": chair, "quantity": 3},
			{"description": "Felt pads", "unit_price_minor": 50, "tax_rate_bp": 1900},
			{"description": "Screws", "unit_price_minor": 50, "tax_rate_bp": 1900},
			{"description": "Manual", "unit_price_minor": 150, "tax_rate_bp": 700},
		}}).text("id")
		call("sale_order__confirm", object{"id": order}).want("state", "confirmed")
		invoices := call("invoice__list", object{"filter": []object{{"field": "sale_order_id", "op": "eq", "value": order}}}).want("1", nil)
		invoice := call("invoice__get", object{"id": invoices.text("0.id")}).want("state", "draft").
			want("net_minor", 3247).want("tax_minor", 588+11).want("total_minor", 3846)
		wantList(t, invoice.at("lines").each("amount_minor"), "150 2997 50 50")

		buyer := object{"id": invoice.text("party_id")}
		call("party__get", buyer).want("name", "NAME_1")
		ada.run("party/get", buyer).want("name", customer)
		wantNoWords(t, seen+srv.auditLog().String()+srv.log(), customer)
	})
}

// Some clients drop the tools past their hundredth.
func TestTheDefaultInstallListsUnder100Tools(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addShop()
	tools := s.serve().session(s.member("root", "platform.admin,sql.write,"+businessGroups)).tools()
	for _, name := range []string{"query", "obop__meta", "plan__get", "party__erase", "product__create", "invoice__post", "user_account__add"} {
		if !slices.Contains(tools, name) {
			t.Errorf("no %s in %v", name, tools)
		}
	}
	if t.Logf("%d tools", len(tools)); len(tools) >= 100 {
		t.Errorf("too many tools: %v", tools)
	}
}

func TestAnApprovedAccountGetsAWorkingLink(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("root", "platform.admin")
	srv := s.serve()
	plan := srv.session(s.token("root", "platform.admin")).held("user_account__add", object{"id": "clerk", "groups": []string{"crm.user"}})
	link := srv.restLogin("root").approve(plan.text("plan_id")).is(200).json().text("link")
	srv.visitor().open(link).form("Save password").set("password", password).set("password_again", password).submit()
	srv.restLogin("clerk").run("lead/create", object{"title": "A first lead"}).want("stage", "new")
}
