package e2e

import (
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"
)

// choose picks an option of the select element that has this label.
func (b *browser) choose(label, option string) *browser {
	b.t.Helper()
	script[chromedp.Void](b, `(words, option) => {
		const select = [...document.querySelectorAll("select")].find(e => e.ariaLabel === words) ?? `+findVisible+`("label", words).control;
		select.value = [...select.options].find(o => o.text === option).value;
	}`, label, option)
	return b
}

func (b *browser) tickAll() *browser {
	b.t.Helper()
	script[chromedp.Void](b, `() => document.querySelector("thead [type=checkbox]").click()`)
	return b
}

// signInAsOwner gives a browser to someone who may do everything.
func (o *office) signInAsOwner(path string) *browser {
	o.t.Helper()
	o.person("root", "platform.admin")
	o.rest = o.srv.restLogin("root")
	return newBrowser(o.t).open(o.srv.url + path).signIn("root")
}

func TestAnOwnerGoesFromALeadToItsPayment(t *testing.T) {
	t.Parallel()
	o := newOffice(newSite(t), fleetManifest)
	o.run("module", "install", "sales_stock")
	b := o.signInAsOwner("/records").fits("records-index").press("Own company")
	wantNoWords(t, b.fits("records-company").text(), "Delete", "Import", "New ")
	b.press("Edit").fill("Name", "Tea Traders").fill("Currency", "jpy").press("Save").sees("was saved", "Tea Traders", "JPY")

	lead := o.create("lead", object{"title": "Tea", "party_id": o.acme})
	wantNoWords(t, b.open(o.srv.url+"/records/lead/"+lead).text(), "Make order")
	o.rest.run("lead/qualify", object{"id": lead})
	o.rest.run("lead/mark_won", object{"id": lead})
	b.open(o.srv.url+"/records/lead/"+lead).press("Make order…").sees("Defaults to the lead's").press("Make order").
		sees("It made this sale order", "“Confirm” is not possible yet: an order needs at least one line").fits("records-blocked")
	b.press("Edit").press("Add a line").fill("Description", "Sencha").fill("Quantity", "2,5").fill("Unit price", "1,000").fill("Tax rate", "8")
	wantList(t, b.fits("records-units").texts(".unit"), "JPY % %")
	wantList(t, b.fill("Currency", "usd").texts(".unit"), "USD % %")
	b.fill("Currency", "JPY").press("Save").sees("2,700 JPY").press("Confirm").sees("It made this invoice")
	invoice := b.address().String()
	wantNoWords(t, b.text(), "Addressee name", "Record payment")

	b.press("SO-").fits("records-order")
	b.load("deliver a line", evaluate[chromedp.Void](`() => document.querySelector(".line-links a").click()`)).
		fill("Quantity", "1").press("Deliver sale order line").sees("Deliver: done")

	b.open(invoice).press("Post…").press("Post invoice").sees("Addressee name").fits("records-posted").
		press("Record payment…").sees("Due\n2,700 JPY", "Defaults to all that is open").fill("Amount", "3000").press("Record payment").
		sees("Amount must be above zero, and at most what is open").fits("records-payment")
	wantList(t, b.texts("label:has([aria-invalid]) .unit"), "JPY")
	b.fill("Amount", "700").press("Record payment").sees("It made this payment", "700 JPY")
	b.press("INV-").sees("2,000 JPY", "Payment\n").press("Record payment…").press("Record payment").sees("2,000 JPY")
	wantNoWords(t, b.press("INV-").sees("paid").text(), "Record payment…")

	b.press("Acme").sees("Invoice\n").press("Erase…").sees("Erased for good", "The books must keep").fits("records-erase").
		press("Erase party").sees("Erase: done")
}

func TestManyActionsAreFolded(t *testing.T) {
	t.Parallel()
	o := newOffice(newSite(t), `module = { id = "fleet", version = "1.0.0", name = "Jobs" }
[[model]]
name = "job"
read_group = "fleet.user"
write_group = "fleet.user"
field = [{ name = "done", class = "none" }]
action = [
  { name = "scrap", destructive = true, set = { done = "'scrap'" } }, { name = "wash", set = { done = "'wash'" } }, { name = "paint", set = { done = "'paint'" } },
  { name = "polish", set = { done = "'polish'" } }, { name = "weigh", set = { done = "'weigh'" } },
]`)
	b := newBrowser(t).open(o.srv.url + "/records/job/" + o.create("job", object{})).signIn("ada")
	wantList(t, b.texts(".heading .actions > a"), "Wash… Paint… Polish… Edit")
	wantList(t, b.click("More").fits("records-more").texts(".more-actions a"), "Weigh… Scrap… Delete…")
	b.press("Weigh…").press("Weigh job").sees("Weigh: done")
}

func TestTickedRecordsInABrowser(t *testing.T) {
	t.Parallel()
	o := newOffice(newSite(t), fleetManifest)
	posted, _ := o.draft()
	o.rest.run("invoice/post", object{"id": posted})
	first, _ := o.draft()
	second, _ := o.draft()
	o.create("invoice", object{"party_id": o.acme})
	o.create("invoice", object{"party_id": o.create("party", object{"name": "Bolt"}), "lines": []object{{"product_id": o.chai}}})

	const task = "With the ticked records"
	b := newBrowser(t).open(o.srv.url+"/records/invoice").signIn("ada").choose(task, "Post").press("Continue…").sees("Tick one or more records")
	b.load("search", evaluate[chromedp.Void](`() => { const q = document.querySelector("[name=q]"); q.value = "acme"; q.form.submit() }`)).sees("4 records")
	b.tickAll().choose(task, "Post").fits("records-ticks").press("Continue…").sees("Post 3 records?", "It is posted.", "Due\tState")
	b.press("Post 3 records").sees("Nothing was done", "needs at least one line", "Post 2 records?").fits("records-batch")
	o.rest.run("invoice/get", object{"id": first}).want("state", "draft")
	b.press("Post 2 records").sees("Post: done for 2 records.", "4 records")
	wantWords(t, o.rest.run("invoice/get", object{"id": first}).text("number"), "-00002")
	wantWords(t, o.rest.run("invoice/get", object{"id": second}).text("number"), "-00003")

	b.choose("State", "posted").press("Search").tickAll().choose(task, "Record payment").press("Continue…").fill("Amount", "1,50").fits("records-batch-inputs").
		press("Record payment: 3 records").sees("done for 3 records", "1.50 EUR").fits("records-made")
	wantList(t, o.rest.run("payment/list", object{}).each("amount_minor"), "150 150 150")
}

func TestTickedRecordsWithoutJavaScript(t *testing.T) {
	eachOffice(t, fleetManifest, func(o office) {
		confirm := func(model, task string, ticks ...string) page {
			return o.ada.open("/records/" + model + "/ticked?" + url.Values{"task": {task}, "tick": ticks}.Encode())
		}
		// The box in the head has every id, and a row's box may be ticked beside it.
		all := o.ada.open("/records/product").offers("tick")
		change := confirm("product", "change.tax_rate_bp", all...).says("Change “Tax rate” of 3 records?", "Chai", "Tofu", "Advice").isForPeople()
		const button = "Change “Tax rate” of 3 records"
		wantList(o.t, change.form(button).set("f.tax_rate_bp", "x").submit().is(400).marked(), "f.tax_rate_bp")
		o.rest.run("product/update", object{"id": o.tofu, "name": "Tempeh"})
		again := change.form(button).set("f.tax_rate_bp", "5,5").submit().is(409).says("Tempeh").form(button)
		again.submit().isAt("/records/product")
		again.submit().isAt("/records/product")
		products := o.rest.run("product/list", object{})
		wantList(o.t, products.each("tax_rate_bp"), "550 550 550")
		products.find("name", "Chai").want("version", 2)

		confirm("product", "change.tax_rate_bp", o.chai).form("Change “Tax rate” of 1 record").submit()
		o.rest.run("product/get", object{"id": o.chai}).want("tax_rate_bp", nil)

		yen := o.create("product", object{"name": "Sake", "currency": "JPY"})
		confirm("product", "change.list_price_minor", yen, o.chai).form("Change “List price” of 2 records").set("f.list_price_minor", "9").submit().
			is(400).says("different currencies")
		confirm("product", "change.list_price_minor", yen).form("Change “List price” of 1 record").set("f.list_price_minor", "9").submit().says("9 JPY")
		for _, task := range []string{"change.currency", "change.nothing", "nothing", "create"} {
			confirm("product", task, yen).is(404)
		}

		o.draft()
		refused := confirm("product", "delete", o.chai, o.advice, "gone").says("someone has deleted them: 1").form("Delete 2 records").submit().is(400).isForPeople()
		refused.form("Delete 1 record").submit().isAt("/records/product").says("Delete: done for 1 record", "Chai").lacks("Advice")

		erase := confirm("party", "erase", o.acme, o.create("party", object{"name": "Bolt"})).says("Erased for good").lacks("1 lead")
		o.create("lead", object{"title": "Tea", "party_id": o.acme})
		erase.form("Erase 2 records").submit().is(409).says("1 lead").form("Erase 2 records").submit().says("Erase: done for 2 records").lacks("Acme", "Bolt")

		o.person("bob", "product.user")
		bob := o.srv.visitor().open("/records/product").signIn("bob")
		wantList(o.t, bob.offers("tick"), "")
		bob.visitor.open("/records/product/ticked?task=delete&tick=" + yen).is(404)
	})
}

func TestFinalRecordsAreLeftOutOfAChange(t *testing.T) {
	t.Parallel()
	o := newOffice(newSite(t), fleetManifest)
	posted, path := o.draft()
	o.ada.open(path + "/run/post").says("can't be undone")
	o.rest.run("invoice/post", object{"id": posted})
	o.ada.open(path + "/run/draft_credit").lacks("can't be undone")
	o.ada.open(path + "/run/record_payment").says("can't be undone")

	draft, _ := o.draft()
	lineOf := func(invoice string) string {
		return o.rest.run("invoice/get", object{"id": invoice}).text("lines.0.id")
	}
	change := func(ticks ...string) page {
		return o.ada.open("/records/invoice_line/ticked?" + url.Values{"task": {"change.unit_price_minor"}, "tick": ticks}.Encode())
	}
	const one = "Change “Unit price” of 1 record"
	change(lineOf(posted)).form(one).set("f.unit_price_minor", "1").submit().is(400).says("Left out", "is final")
	change(lineOf(posted), lineOf(draft)).form("Change “Unit price” of 2 records").set("f.unit_price_minor", "1").submit().is(400).says("Left out").
		form(one).submit().says("done for 1 record")

	o.rest.run("invoice/record_payment", object{"id": posted})
	o.ada.open("/records/payment").says("Reverse").lacks("Change Amount", "Delete")
}

func TestNamesakesAreKnownByWhatTheyBelongTo(t *testing.T) {
	t.Parallel()
	o := newOffice(newSite(t), fleetManifest)
	o.person("root", "platform.admin")
	o.rest = o.srv.restLogin("root")
	o.run("module", "install", "inventory")
	o.run("module", "install", "projects")
	chai := o.create("stock_item", object{"product_id": o.chai, "location": "Shelf"})
	o.create("stock_item", object{"product_id": o.tofu, "location": "Shelf"})
	v := o.srv.visitor().open("/records/stock_item").signIn("root").says("Chai · Shelf", "Tofu · Shelf").visitor
	v.open("/records/stock_item/" + chai).says("Chai · Shelf")
	move := v.open("/records/stock_move/new").says("Chai · Shelf Tofu · Shelf")
	move.save("name.f.stock_item_id", "shelf", "f.quantity", "1").is(400).says("needs a choice", "Tofu · Shelf")
	move.save("name.f.stock_item_id", "chai · shelf", "f.quantity", "2").says("Stock item Chai · Shelf")

	for _, name := range []string{"Roof", "Barn"} {
		o.create("project_task", object{"title": "Paint", "project_id": o.create("project", object{"name": name})})
	}
	v.open("/records/project_time/new").says("Paint (Roof)", "Paint (Barn)")
}
