package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// forAgents matches a tool's or a field's raw name, minor units, and an id.
var forAgents = regexp.MustCompile("\\w_\\w|`|\\b(lines|filter)\\.\\d|(?i:minor|cents|argument|idempotency|frozen|\\b(the|its|an) id\\b)|[0-9A-Z]{26}")

// isForPeople checks all that the page shows or reads out.
func (p page) isForPeople() page {
	p.t.Helper()
	text := p.text()
	for n := range p.root.Descendants() {
		names := []string{"title", "placeholder", "aria-label"}
		if _, typed := attribute(n, "type"); n.Data == "input" && !typed {
			names = append(names, "value")
		}
		for _, name := range names {
			value, _ := attribute(n, name)
			text += " " + value
		}
	}
	if at := forAgents.FindStringIndex(text); at != nil {
		p.t.Errorf("%s is worded for agents, near %q", p.address, text[max(at[0]-80, 0):at[1]])
	}
	for _, code := range elements(p.root, "code") {
		p.t.Errorf("%s quotes the name %q", p.address, textOf(code))
	}
	return p
}

// crawlRecords checks each page that links lead to, but for those of CSV files,
// which do have ids and field names.
func (v *visitor) crawlRecords(queue ...string) (seen map[string]bool) {
	v.t.Helper()
	for seen = map[string]bool{}; len(queue) > 0; queue = queue[1:] {
		if path := queue[0]; !seen[path] && strings.HasPrefix(path, "/records") && !strings.Contains(path, "?") && !strings.HasSuffix(path, "/import") && !strings.HasSuffix(path, ".pdf") {
			seen[path] = true
			for _, link := range elements(v.open(path).is(200).isForPeople().root, "a") {
				address, _ := attribute(link, "href")
				queue = append(queue, address)
			}
		}
	}
	return seen
}

func TestTheRecordsPagesAreWordedForPeople(t *testing.T) {
	eachOffice(t, fleetManifest, func(o office) {
		for _, module := range []string{"helpdesk", "projects", "purchase"} {
			o.run("module", "install", module)
		}
		o.person("root", "platform.admin")
		v := o.srv.visitor().open("/records").signIn("root").visitor
		o.rest = o.srv.restLogin("root")

		lines := []object{{"product_id": o.chai, "unit_price_minor": 100}}
		lead := o.create("lead", object{"title": "Tea", "party_id": o.acme})
		order := o.create("sale_order", object{"party_id": o.acme, "lead_id": lead, "lines": lines})
		stock := o.create("stock_item", object{"product_id": o.tofu})
		o.create("stock_move", object{"stock_item_id": stock, "quantity": 1})
		o.create("purchase_order", object{"party_id": o.acme, "lines": lines})
		o.create("helpdesk_ticket", object{"subject": "Late", "party_id": o.acme})
		project := o.create("project", object{"name": "Move"})
		o.create("project_time", object{"task_id": o.create("project_task", object{"project_id": project, "title": "Pack"}), "minutes": 5})
		posted, _ := o.draft()
		o.rest.run("invoice/post", object{"id": posted})
		o.create("payment", object{"invoice_id": posted, "amount_minor": 1})
		draft, path := o.draft()
		seen := v.crawlRecords("/records", "/records/invoice_line", "/records/sale_order_line", "/records/purchase_order_line")
		if !seen["/records/sale_order/"+order+"/run/cancel"] || !seen[path+"/edit"] {
			o.t.Errorf("the crawl reached only %v", seen)
		}

		const unknown = "01ARZ3NDEKTSV4RRFFQ69G5FAV"
		create := func(model string, pairs ...string) page { return v.open("/records/" + model + "/new").save(pairs...) }
		run := func(model, id, command, button string) page {
			return v.open("/records/" + model + "/" + id + "/run/" + command).form(button).submit()
		}
		o.create("product", object{"name": "Salt", "sku": "S"})
		for want, refused := range map[string]page{
			"Invoice was not found":                   create("payment", "f.invoice_id", unknown, "f.amount_minor", "1"),
			"see the invoice's “Due”":                 create("payment", "f.invoice_id", posted, "f.amount_minor", "999"),
			"Invoice must be a posted invoice":        create("payment", "f.invoice_id", draft, "f.amount_minor", "1"),
			"see the stock item's “On hand”":          create("stock_move", "f.stock_item_id", stock, "f.quantity", "-2"),
			"A rule of the stock move is too":         create("stock_move", "f.stock_item_id", stock, "f.quantity", "9223372036854775807"),
			"In the invoice that this writes: Net":    create("invoice_line", "f.invoice_id", draft, "f.unit_price_minor", "92233720368547758.07"),
			"another product has this value":          create("product", "f.name", "Pepper", "f.sku", "S"),
			"Name must be at most 1000 characters":    create("product", "f.name", strings.Repeat("x", 1001)),
			"Name is too long for an indexed field":   create("product", "f.name", strings.Repeat("𝄞", 700)),
			"Priority has a value that is no longer":  create("helpdesk_ticket", "f.subject", "Late", "f.priority", "soon"),
			"Line 1: Amount is too large":             create("invoice", "f.party_id", o.acme, "lines.0.product_id", o.chai, "lines.0.quantity", "9223372036854775807"),
			"Line 1: it is not a line of this":        v.open(path+"/edit").save("line", unknown),
			"This invoice is final":                   v.open("/records/invoice/"+posted+"/edit").save("f.currency", "USD"),
			"1 sale order record refers to it by “P":  run("party", o.acme, "delete", "Delete party"),
			"Stage must be won or lost for “Reopen”":  run("lead", lead, "reopen", "Reopen lead"),
			"Only a posted or paid invoice":           run("invoice", draft, "credit", "Credit invoice"),
			"The form is too long or malformed":       v.open(path+"/edit").save("version", "x"),
			"The search must be one of new":           v.open("/records/lead?by.stage=flying"),
			"The search is too long":                  v.open("/records/lead?q=" + strings.Repeat("x", 501)),
			"The search must be plain text of at mos": v.open("/records/lead?q=" + strings.Repeat("x+", 101)),
		} {
			refused.says(want).is(400).isForPeople()
		}
		v.open("/records/lead/" + strings.Repeat("x", 101)).is(404).isForPeople()
		v.open("/records/lead?by.party_id=" + unknown).says("Party: Not found").isForPeople()

		agent := o.srv.session(o.token("ada", "invoicing.user"))
		wantWords(o.t, agent.call("obop__meta", object{}).String(), "in minor units", "At most the invoice's due_minor")
		wantWords(o.t, agent.call("payment__create", object{"invoice_id": unknown, "amount_minor": 1}).String(), "invoice__search")
		wantWords(o.t, agent.call("payment__create", object{"invoice_id": posted, "amount_minor": 99900}).String(), "see the invoice's due_minor")
	})
}

func TestARefToClosedRecordsShowsNoID(t *testing.T) {
	eachOffice(t, fleetManifest, func(o office) {
		id := o.create("lead", object{"title": "Tea", "party_id": o.acme})
		path, other := "/records/lead/"+id, o.create("party", object{"name": "Bolt"})
		o.draft()
		o.person("bob", "crm.user,invoicing.user")
		bob := o.srv.visitor().open(path).signIn("bob").says("Party Hidden from you").lacks("Acme").visitor
		bob.crawlRecords("/records")

		wantParty := func(saved page, party any) {
			o.t.Helper()
			saved.is(200).isAt(path)
			o.rest.run("lead/get", object{"id": id}).want("party_id", party)
		}
		wantParty(bob.open(path+"/edit").save("f.title", "Chai"), o.acme)
		wantParty(bob.open(path+"/edit").save("f.party_id", o.srv.url+"/records/party/"+other), other)
		wantParty(bob.open(path+"/edit").save("clear.f.party_id", "on"), nil)
	})
}

func TestAnOlderBundledModuleIsWordedAndUpgrades(t *testing.T) {
	eachOffice(t, fleetManifest, func(o office) {
		text, err := os.ReadFile("../../../../modules/business/internal/bundled/helpdesk.toml")
		must(o.t, err)
		older := strings.NewReplacer(`version = "1.1.0"`, `version = "1.0.0"`, "The customer.", "See `party_id`, or party__search.").Replace(string(text))
		o.run("module", "install", o.file("helpdesk.toml", older))
		o.person("bob", "helpdesk.agent")
		form := o.srv.visitor().open("/records/helpdesk_ticket/new").signIn("bob").says("See “Party”, or search.").isForPeople()
		wantWords(o.t, o.run("module", "upgrade", "helpdesk"), "from 1.0.0 to 1.1.0")
		form.save("f.subject", "Late").is(200).says("was saved", "Late")
	})
}
