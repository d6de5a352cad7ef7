package e2e

import (
	"strings"
	"testing"
)

// An office is a site with a customer and three products. ada is signed in, on
// the pages and over REST.
type office struct {
	*site
	srv                      *server
	ada                      *visitor
	rest                     restUser
	acme, chai, tofu, advice string
}

func eachOffice(t *testing.T, manifest string, test func(office)) {
	t.Parallel()
	eachStore(t, func(_ *testing.T, s *site) { test(newOffice(s, manifest)) })
}

func newOffice(s *site, manifest string) office {
	o := office{site: s}
	o.srv, o.ada = serveRecords(s, manifest)
	o.rest = o.srv.restLogin("ada")
	o.acme = o.create("party", object{"name": "Acme"})
	o.chai = o.create("product", object{"name": "Chai", "list_price_minor": 1800, "tax_rate_bp": 1900})
	o.tofu = o.create("product", object{"name": "Tofu", "list_price_minor": 500, "tax_rate_bp": 700})
	o.advice = o.create("product", object{"name": "Advice"})
	return o
}

func (o office) create(model string, fields object) string {
	o.t.Helper()
	return o.rest.run(model+"/create", fields).text("id")
}

// draft makes an invoice for chai and tofu.
func (o office) draft() (id, path string) {
	o.t.Helper()
	id = o.create("invoice", object{"party_id": o.acme, "lines": []object{{"product_id": o.chai}, {"product_id": o.tofu}}})
	return id, "/records/invoice/" + id
}

func (p page) removeLine(place string) page {
	p.t.Helper()
	return p.form("Remove").set("remove", place).submit().is(200)
}

func (p page) lacks(words ...string) page {
	p.t.Helper()
	wantNoWords(p.t, p.text(), words...)
	return p
}

func TestTwoPeopleEditTheLinesOfAnInvoice(t *testing.T) {
	eachOffice(t, fleetManifest, func(o office) {
		// twice gives two forms of one new invoice.
		twice := func() (a, b page) {
			_, path := o.draft()
			return o.ada.open(path + "/edit"), o.ada.open(path + "/edit")
		}

		a, b := twice()
		a.save("lines.0.quantity", "7").is(200)
		back := b.removeLine("0").save().is(409).says("Line 1: You removed this line, but someone else changed it")
		wantList(o.t, back.offers("lines.0.quantity"), "7")
		o.ada.open(strings.TrimSuffix(a.address.Path, "/edit")).says("Chai 7 18.00")
		back.removeLine("0").save().is(200).says("Tofu").lacksNow("Chai")

		a, b = twice()
		b.removeLine("0").save().is(200)
		a.save("lines.0.quantity", "7").is(409).says("Line 2: Someone else removed this line, which you changed").
			save().is(200).says("Tofu 1 5.00", "Chai 7 18.00")

		a, b = twice()
		b.removeLine("0").save().is(200)
		a.save("lines.1.quantity", "3").is(409).says("Someone else removed one or more lines").save().is(200).says("Tofu 3").lacksNow("Chai")

		a, b = twice()
		b.form("Add a line").submit().save("lines.1.quantity", "4", "lines.2.description", "Freight", "lines.2.unit_price_minor", "9").is(200)
		a.removeLine("0").save("lines.0.unit_price_minor", "6").is(409).says("Line 2: Someone else added this line").
			save().is(200).says("Tofu 4 6.00", "Freight 1 9.00").lacksNow("Chai")
	})
}

func TestARecordEndsWhileItIsEdited(t *testing.T) {
	eachOffice(t, fleetManifest, func(o office) {
		id, path := o.draft()
		form := o.ada.open(path + "/edit")
		o.rest.run("invoice/post", object{"id": id})
		posted := form.save("lines.1.description", "Silken tofu").is(400).says("Nothing was saved", "This invoice is final")
		wantList(o.t, posted.offers("lines.1.description"), "Silken tofu")
		o.ada.open(path + "/edit").says("is final, so no change to it can be saved")

		id, path = o.draft()
		form = o.ada.open(path + "/edit")
		o.rest.run("invoice/delete", object{"id": id})
		form.save("lines.1.description", "Silken tofu").is(409).says("Someone else deleted this invoice").
			save().is(200).says("Acme", "Chai 1 18.00", "Silken tofu 1 5.00")

		form = o.ada.open("/records/invoice/new")
		o.rest.run("product/delete", object{"id": o.advice})
		gone := form.save("f.party_id", o.acme, "lines.0.product_id", o.advice, "lines.0.quantity", "3").is(400).says("Product was not found")
		wantWords(o.t, gone.body, `value="`+o.advice+`" selected>Not found`)
		wantList(o.t, gone.offers("lines.0.quantity"), "3")
	})
}

func TestAnEditedLineTakesItsNewProductsValues(t *testing.T) {
	eachOffice(t, fleetManifest, func(o office) {
		edit := func() page {
			_, path := o.draft()
			return o.ada.open(path + "/edit").removeLine("1")
		}
		edit().says("Choosing another replaces those values when you save, unless you change them too").
			save("lines.0.product_id", o.tofu).is(200).says("Tofu Tofu 1 5.00 EUR 7%", "Total 5.35")
		edit().save("lines.0.product_id", o.tofu, "lines.0.unit_price_minor", "4", "lines.0.tax_rate_bp", "").is(200).says("Tofu Tofu 1 4.00 EUR 7%")

		unpriced := edit().save("lines.0.product_id", o.advice).is(400).says("Unit price can't be taken from the new product")
		unpriced.save("lines.0.product_id", o.advice).is(200).says("Advice Advice 1 18.00 EUR 0%")
	})
}

const garageManifest = `module = { id = "fleet", version = "1.0.0", name = "Garage", dependencies = { base = "^1" } }
[[model]]
name = "job"
read_group = "fleet.user"
write_group = "fleet.user"
field = [
  { name = "title", class = "none" },
  { name = "remark", class = "none" },
  { name = "cost", class = "none", kind = "number" },
  { name = "bay", class = "none", kind = "select", options = ["left", "right"] },
  { name = "driver_id", class = "none", kind = "ref", to = "party" },
  { name = "pin", class = "secret" },
]
[[model]]
name = "job_part"
field = [{ name = "job_id", class = "none", kind = "ref", to = "job", parent = true }, { name = "part", class = "none" }]
`

// nextGarage renames, retypes and removes fields, and replaces an option.
func nextGarage() string {
	return strings.NewReplacer("1.0.0", "1.1.0", `"remark"`, `"note"`, `"part"`, `"item"`, `"number"`, `"money"`, `"right"`, `"rear"`,
		`"driver_id"`, `"owner_id"`, `{ name = "pin", class = "secret" },`, "",
		"[[model]]\nname = \"job\"", `migration = [
  { version = "1.1.0", op = "rename", model = "job", field = "remark", to = "note" },
  { version = "1.1.0", op = "rename", model = "job", field = "driver_id", to = "owner_id" },
  { version = "1.1.0", op = "rename", model = "job_part", field = "part", to = "item" },
  { version = "1.1.0", op = "drop", model = "job", field = "cost" },
  { version = "1.1.0", op = "drop", model = "job", field = "pin" },
  { version = "1.1.0", op = "map_option", model = "job", field = "bay", from = "right", to = "rear" },
]
[[model]]
name = "job"`).Replace(garageManifest)
}

func TestAFormOutlivesAChangeOfItsModule(t *testing.T) {
	eachOffice(t, garageManifest, func(o office) {
		open := func() page {
			id := o.create("job", object{"title": "Brakes", "remark": "Squeals", "bay": "right", "lines": []object{{"part": "Pads"}}})
			return o.ada.open("/records/job/" + id + "/edit")
		}
		renamed, untouched, added, option, older := open(), open(), open(), o.ada.open("/records/job/new"), open()
		blank := o.ada.open("/records/job/new")
		o.run("module", "upgrade", o.file("next.toml", nextGarage()))

		kept := renamed.save("f.title", "Discs", "f.remark", "<b>Grinds</b>", "lines.0.part", "Rotors").is(409).
			says("fields changed", "Remark <b>Grinds</b>", "Line 1: Part Rotors")
		wantList(o.t, append(kept.offers("f.title"), kept.offers("f.note")...), "Discs Squeals")
		kept.form("Add a line").submit().says("Remark <b>Grinds</b>").
			save("f.note", "Grinds", "lines.0.item", "Rotors").is(200).says("Discs", "Note Grinds", "Rotors")

		untouched.save("f.title", "Discs").is(200).says("Discs", "Note Squeals", "rear", "Pads")
		wantWords(o.t, added.form("Add a line").submit().is(200).body, `value="Pads"`, `value="rear" selected`)
		option.save("f.bay", "right").is(400).says("Bay has a value that is no longer an option")
		older.form("Save").set("layout").set("f.remark", "Grinds").submit().is(409).says("remark Grinds")

		// 5 would be 5.00 in the new field of the same name.
		retyped := blank.save("f.cost", "5", "f.driver_id", o.acme, "f.pin", "hush", "lines.0.part", "Oil").is(409).
			says("Cost 5", "Driver Acme", "Pin (a secret", "Line 1: Part Oil")
		wantList(o.t, retyped.offers("f.cost"), "")
		wantNoWords(o.t, retyped.body, "hush")
		o.ada.open("/records/job").says("4 records")

		o.run("module", "uninstall", "fleet")
		retyped.save("f.title", "Service", "f.owner_id", o.acme).is(404).says("Nothing was saved", "Title Service", "Owner Acme", "Cost 5")
	})
}

func TestWhatARecordFormKeepsInABrowser(t *testing.T) {
	t.Parallel()
	o := newOffice(newSite(t), garageManifest)
	_, path := o.draft()
	b := newBrowser(t).open(o.srv.url+path+"/edit").fill("User name", "ada").fill("Password", password).press("Sign in")
	o.ada.open(path+"/edit").save("lines.0.quantity", "7").is(200)
	b.press("Remove").press("Save").sees("You removed this line").shot("records-line-back")
	b.fill("Product", "Tofu").press("Save").sees("The invoice was saved", "40.00")

	b.open(o.srv.url+"/records/job/new").fill("Title", "Brakes").fill("Remark", "They squeal when it rains").fill("Part", "Pads")
	o.run("module", "upgrade", o.file("next.toml", nextGarage()))
	b.press("Save").sees("Not saved", "They squeal when it rains").shot("records-leftovers")
	o.run("module", "uninstall", "fleet")
	b.press("Save").sees("What you typed", "Brakes", "Pads").shot("records-unsaved")

	o.person("bob", "invoicing.user")
	newBrowser(t).open(o.srv.url+path).fill("User name", "bob").fill("Password", password).press("Sign in").
		sees("Hidden from you").shot("records-closed-view").press("Edit").shot("records-closed-form").
		fill("Due date", "31 Jan 2099").press("Save").sees("31 Jan 2099")
	o.ada.open(path).says("Party Acme", "Tofu Tofu 7")
}
