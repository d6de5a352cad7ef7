package e2e

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const (
	clerkGroups = "base.user,product.user,product.manager,crm.user,invoicing.user,invoicing.manager,fleet.user"

	// fleetExtras gives the fleet example the kinds that it lacks.
	fleetExtras = `
[[model.field]]
name = "door_code"
description = "Opens it."
class = "secret"

[[model.field]]
name = "seen_at"
description = "When it was last seen."
class = "none"
kind = "datetime"
`
)

// serveRecords signs ada in, at /records.
func serveRecords(s *site, manifest string) (*server, *visitor) {
	s.t.Helper()
	s.person("ada", clerkGroups)
	srv := s.serve()
	s.run("module", "install", s.file("fleet.toml", manifest))
	return srv, srv.visitor().open("/records").signIn("ada").isAt("/records").is(200).visitor
}

// save fills in a record's form, by pairs of a name and a value.
func (p page) save(pairs ...string) page {
	p.t.Helper()
	f := p.form("Save")
	for i := 0; i < len(pairs); i += 2 {
		f.set(pairs[i], pairs[i+1])
	}
	return f.submit()
}

// marked names the inputs that are marked as bad.
func (p page) marked() (names []string) {
	for _, n := range append(elements(p.root, "input"), elements(p.root, "select")...) {
		if _, bad := attribute(n, "aria-invalid"); bad {
			name, _ := attribute(n, "name")
			names = append(names, name)
		}
	}
	return names
}

func (p page) upload(content string) page {
	p.t.Helper()
	f := p.form("Preview")
	var body bytes.Buffer
	w := multipart.NewWriter(&body)
	must(p.t, w.WriteField("csrf", f.values.Get("csrf")))
	file, err := w.CreateFormFile("file", "records.csv")
	must(p.t, err)
	_, err = io.WriteString(file, content)
	must(p.t, err)
	must(p.t, w.Close())
	f.header.Set("Content-Type", w.FormDataContentType())
	return p.visitor.sendBody(http.MethodPost, f.action, body.String(), f.header)
}

func TestRecordsOfAnInstalledModule(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		srv, v := serveRecords(s, fleetManifest)
		wantWords(t, v.open("/records/fleet_vehicle").text(), "No fleet vehicle yet")

		create := v.open("/records/fleet_vehicle/new").form("Save").set("f.plate", "<b>K-1</b>")
		car := create.submit().is(200)
		create.submit().isAt(car.address.Path)
		wantWords(t, v.open("/records/fleet_vehicle").text(), "<b>K-1</b>", "1 record")

		taken := v.open("/records/fleet_vehicle/new").save("f.plate", "<b>K-1</b>").is(400)
		wantList(t, taken.marked(), "f.plate")
		wantList(t, taken.offers("f.plate"), "<b>K-1</b>")

		wantWords(t, car.text(), "active", "Sell…")
		sell := v.open(car.address.Path + "/run/sell")
		wantNoWords(t, sell.text(), "can't be undone")
		wantNoWords(t, sell.form("Sell fleet vehicle").submit().isAt(car.address.Path).present(), "Sell…", "active")
		v.open(car.address.Path + "/run/sell").form("Sell fleet vehicle").submit().is(400)
		wantWords(t, v.open("/records/fleet_vehicle?by.state=sold&q=k-1").text(), "1 record")
		wantWords(t, v.open("/records/fleet_vehicle?by.state=active").text(), "Nothing matches")
		v.open("/records/fleet_vehicle?by.state=flying").is(400)
		v.open("/records/fleet_vehicle?sort=nothing&page=99999999999").is(200)

		s.person("bob", "crm.user")
		s.person("eve", "sql.read")
		for _, user := range []string{"bob", "eve"} {
			outsider := srv.visitor().open("/security").signIn(user).visitor
			for _, path := range []string{"", "/new", "/export", "/import"} {
				outsider.open("/records/fleet_vehicle" + path).is(404)
			}
			wantNoWords(t, outsider.open(car.address.Path).is(404).text(), "K-1")
		}

		v.open(car.address.Path + "/run/delete").form("Delete fleet vehicle").submit().isAt("/records/fleet_vehicle")
		v.open(car.address.Path).is(404)
	})
}

func TestRecordFormsLoseNothing(t *testing.T) {
	t.Parallel()
	eachStore(t, recordFormsLoseNothing)
}

func recordFormsLoseNothing(t *testing.T, s *site) {
	_, v := serveRecords(s, fleetManifest)

	wantWords(t, v.open("/records/invoice/new").body, `placeholder="Default: EUR"`, `placeholder="Default: 1"`, `placeholder="Automatic"`)
	bad := v.open("/records/lead/new").save("f.expected_revenue_minor", "1,234", "f.expected_close", "03/04/2026", "f.contact_name", "Kim").is(400)
	wantList(t, bad.marked(), "f.title f.expected_revenue_minor f.expected_close")
	wantList(t, bad.offers("f.expected_revenue_minor"), "1,234")
	lead := bad.save("f.title", "Bolts", "f.expected_revenue_minor", "1.213,75", "f.expected_close", "25.12.2026").is(200)
	wantWords(t, lead.text(), "1,213.75", "25 Dec 2026", "Kim")

	first, second := v.open(lead.address.Path+"/edit"), v.open(lead.address.Path+"/edit")
	first.save("f.title", "Nuts", "f.contact_name", "Lee").is(200)
	conflict := second.save("f.title", "Screws", "f.expected_close", "").is(409)
	wantList(t, conflict.marked(), "f.title")
	wantWords(t, conflict.text(), "Nuts")
	wantWords(t, v.open(lead.address.Path).text(), "Nuts", "Expected close 25 Dec 2026")
	wantWords(t, conflict.save().is(200).text(), "Screws", "Lee", "Expected close –")
}

func TestAnEditLeavesUntouchedFieldsAlone(t *testing.T) {
	t.Parallel()
	eachStore(t, editLeavesUntouchedFieldsAlone)
}

func editLeavesUntouchedFieldsAlone(t *testing.T, s *site) {
	_, v := serveRecords(s, fleetManifest+fleetExtras)
	db := storetest.Open(t, store.Config{URL: s.setting("GATEHOUSE_DB"), SecretKey: s.setting("GATEHOUSE_SECRET_KEY")})
	wantStored := func(want string) {
		t.Helper()
		var plate, code, seen string
		must(t, db.QueryRow(t.Context(), `SELECT plate, COALESCE(door_code, 'none'), seen_at FROM m_fleet_vehicle`).Scan(&plate, &code, &seen))
		wantList(t, []string{plate, code, seen}, want)
	}
	car := v.open("/records/fleet_vehicle/new").save("f.plate", "K-1", "f.door_code", "opensesame", "f.seen_at", "2026-12-25 14:30:15 +01:00").is(200)
	edit := v.open(car.address.Path + "/edit")
	wantNoWords(t, car.body+edit.body, "opensesame")
	edit.save("f.plate", "K-2").is(200)
	wantStored("K-2 opensesame 2026-12-25T13:30:15.000Z")
	v.open(car.address.Path+"/edit").save("clear.f.door_code", "on").is(200)
	wantStored("K-2 none 2026-12-25T13:30:15.000Z")
}

func TestRefsAreTypedWhereTheyAreMany(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		_, v := serveRecords(s, fleetManifest)
		parties := "name,city\nÄcme,Bonn\nÄcme Two,Ulm\nTwin,Kiel\nTwin,Jena\n"
		for i := range 1100 {
			parties += fmt.Sprintf("Firm %d,\n", i)
		}
		s.run("import", "party", s.file("parties.csv", parties))

		lead := v.open("/records/lead/new").save("f.title", "Bolts", "name.f.party_id", "äcme").is(200)
		wantWords(t, lead.text(), "Party Äcme Contact")
		wantList(t, v.open(lead.address.Path+"/edit").save("name.f.party_id", "Nobody").is(400).marked(), "name.f.party_id")
		twins := v.open(lead.address.Path+"/edit").save("name.f.party_id", "Twin").is(400)
		wantWords(t, twins.text(), "Kiel", "Jena")
		twins.save().is(400)
		chosen := twins.offers("f.party_id")[1]
		twins.save("f.party_id", chosen).is(200)
		v.open(lead.address.Path+"/edit").save("f.title", "Nuts").is(200)
		wantWords(t, v.open("/records/party/"+chosen).text(), "Jena", "Nuts")

		wantWords(t, v.open("/records/party?sort=name&dir=desc&page=23").text(), "Records 1101 to 1104", "Firm 0")
		if rows := strings.Count(v.open("/records/party/export?q=firm").body, "\n"); rows != 1101 {
			t.Errorf("the export has %d lines", rows)
		}
	})
}

func TestRecordsAsCSV(t *testing.T) {
	t.Parallel()
	_, v := serveRecords(newSite(t), fleetManifest)
	start := v.open("/records/product/import")
	wantWords(t, start.upload("name\n\xe4\n").is(400).text(), "UTF-8")
	start.upload(strings.Repeat("x", 700_001)).is(413)
	start.upload(strings.Repeat("x", 1<<20)).is(413).says("gatehouse import")
	wantWords(t, start.upload("name\n"+strings.Repeat("x\n", 1001)).is(400).text(), "more than 1000 rows")
	wantList(t, start.upload("a;b\n1;2\n").is(400).offers("header"), "a b")

	preview := start.upload("Article;SKU;List Price;Shelf\n=1+1;@A;13,75;1\nChai;B;1,234;2\n").is(200)
	wantWords(t, preview.text(), "2 with errors", "2 Name is required")
	mapped := func(button string) form {
		return preview.form(button).set("column", "name", "sku", "list_price_minor", "")
	}
	wantWords(t, mapped("Preview again").submit().text(), "1 can be created", "=1+1 @A 13.75", "3 List price is ambiguous")
	wantNoWords(t, mapped("Import").submit().is(400).says("turn on “Leave out").text(), "`")
	wantWords(t, v.open("/records/product").text(), "No product yet")
	send := mapped("Import").set("partial", "on")
	send.submit()
	wantWords(t, send.submit().isAt("/records/product").text(), "Imported 1 record from 2 rows", "13.75")

	exported := v.open("/records/product/export").is(200).body
	rows, err := csv.NewReader(strings.NewReader(exported)).ReadAll()
	must(t, err)
	wantList(t, rows[len(rows)-1][1:4], "'=1+1 '@A 13.75")

	v.open("/records/product/" + rows[1][0] + "/run/delete").form("Delete product").submit()
	start.upload(exported).form("Import").set("header").submit().isAt("/records/product")
	again := v.open("/records/product").text()
	wantWords(t, again, "=1+1 @A 13.75 EUR", "1 record")
	wantNoWords(t, again, "'=")
}

func TestAPersonPostsAnInvoice(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, v := serveRecords(s, fleetManifest)
	v.open("/records/party/new").save("f.name", "Acme GmbH", "f.city", "Bonn").is(200)

	b := newBrowser(t).open(srv.url+"/records").fill("User name", "ada").fill("Password", password).press("Sign in").shot("records")
	b.open(srv.url + "/records/invoice").shot("records-empty").press("New invoice")
	line := func(i int, description, quantity, price string) {
		script[bool](b, `(i, ...values) => ["description", "quantity", "unit_price_minor", "tax_rate_bp"].every((name, n) => document.getElementById("lines."+i+"."+name).value = values[n])`,
			i, description, quantity, price, "19")
	}
	line(0, "Wrong", "1", "1")
	b.press("Add a line")
	line(1, "Chai", "2", "18.00")
	b.press("Add a line")
	line(2, "<i>Tofu</i>", "0", "13,75")
	b.press("Remove").press("Save").sees("Party is required")
	b.fill("Party", "Acme").press("Save").sees("Quantity can't be zero").shot("records-form")
	line(1, "<i>Tofu</i>", "1", "13,75")
	b.press("Save").sees("Acme GmbH", "<i>Tofu</i>", "49.75", "59.20").shot("records-view")
	wantNoWords(t, b.text(), "Wrong", "Credit…")

	// A line that someone else adds outlives the conflict.
	edit := b.address().Path + "/edit"
	stale := v.open(edit)
	v.open(edit).form("Add a line").submit().save("lines.2.description", "Freight", "lines.2.unit_price_minor", "5").is(200)
	b.press("Post…").sees("64.20")
	wantWords(t, stale.save("f.due_date", "2099-01-31").is(409).save().is(200).text(), "Freight", "31 Jan 2099")

	b.press("Post invoice").sees("Someone changed this record", "31 Jan 2099").shot("records-confirm").press("Post invoice").sees("INV-", "posted", "It is final", "Credit…")
	wantNoWords(t, b.text(), "Edit", "Post…")
	b.open(srv.url+"/records/invoice").sees("Acme GmbH", "64.20").shot("records-list")
	b.press("Acme GmbH").sees("INV-").shot("records-party")

	b.open(srv.url + "/records/product/import").shot("records-import")
	script[bool](b, `() => { const d = new DataTransfer(); d.items.add(new File(["Name,List price,Shelf\nChai,18,1\nTofu,x,2\n"], "p.csv")); document.querySelector("[type=file]").files = d.files; return true }`)
	b.press("Preview").sees("1 can be created").shot("records-preview")
	b.click("Leave out rows with errors").press("Import").sees("Imported 1 record", "18.00")
}
