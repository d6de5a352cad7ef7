package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// asShown is form, with what each select shows.
func (p page) asShown(button string) form {
	p.t.Helper()
	f := p.form(button)
	shown := map[string][]string{}
	for _, n := range elements(p.root, "select") {
		options := elements(n, "option")
		value, _ := attribute(options[0], "value")
		for _, option := range options {
			if _, selected := attribute(option, "selected"); selected {
				value, _ = attribute(option, "value")
			}
		}
		name, _ := attribute(n, "name")
		shown[name] = append(shown[name], value)
	}
	for name, values := range shown {
		f.set(name, values...)
	}
	return f
}

// addressOfLink is the address of the first link that begins with these words.
func (p page) addressOfLink(words string) string {
	p.t.Helper()
	for _, n := range elements(p.root, "a") {
		if href, _ := attribute(n, "href"); strings.HasPrefix(textOf(n), words) {
			return href
		}
	}
	p.t.Fatalf("no link says %q: %.1000s", words, p.text())
	return ""
}

const (
	dealRows = "Roof;\"two\r\nlines\";1000;03/04/2026\r\n" +
		";;;\r\n" +
		"=Wall;\"+49; 30\";lots;05/04/2026\r\n" +
		"Door;;-12,50;\r\n" +
		";x;5;\r\n"
	deals = "sep=;\r\nPipeline 2026;;;\r\n\r\nGeschäft;Kontakt;Wert;Termin\r\n" + dealRows + "Total;;992,50;\r\n"
)

func TestImportTheGoodRowsAndMendTheOthers(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		srv, v := serveRecords(s, fleetManifest)
		const start = "/records/lead/import"
		unmapped := v.open(start).upload(deals).is(400).says("row 3 is a guess")
		wantList(t, unmapped.offers("header"), "Geschäft Kontakt Termin Wert")
		preview := unmapped.asShown("Preview again").set("column", "title", "contact_name", "expected_revenue_minor", "expected_close").submit().is(200)
		wantWords(t, preview.text(), "4 Expected close is ambiguous", "choose the order of dates", "6 Expected revenue must be a number", "8 Title is required", "9 This row is the total")
		wantNoWords(t, preview.text(), "date_order", "_minor", "`")

		early := preview.asShown("Download the failed rows").set("date_order", "dmy").submit().is(200).body
		done := preview.asShown("Import").set("date_order", "dmy").set("partial", "on").submit().isAt("/records/lead")
		wantWords(t, done.text(), "Imported 2 records from 5 rows. Left out 1 row of totals.", "2 rows with errors")
		download := done.addressOfLink("Download the failed rows")
		failed := v.open(download).is(200).body
		want := "\ufeffsep=;\r\nWhy not imported;Geschäft;Kontakt;Wert;Termin\r\n" +
			`"Row 6: Expected revenue must be a number in digits, such as 1234, or an amount such as 1234.50 (column 3, ""Wert"")";'=Wall;"'+49; 30";lots;05/04/2026` + "\r\n" +
			"Row 8: Title is required;;x;5;\r\n"
		if failed != want || early != want {
			t.Errorf("the failed rows are\n%q, and in the preview\n%q; want\n%q", failed, early, want)
		}

		// The rows and the mapping are this person's alone, and outlast their sign-in.
		s.person("bob", clerkGroups)
		bob := srv.visitor().open(start).signIn("bob")
		wantNoWords(t, bob.text(), "failed row")
		bob.visitor.open(download).is(404)
		bob.upload(deals).is(400)
		later := srv.visitor().open(start).signIn("ada")
		wantList(t, []string{later.addressOfLink("Download 2 failed rows")}, download)

		mended := later.upload(strings.Replace(failed, "lots", "7", 1)).is(200).says("1 can be created", "3 Title is required")
		mended.asShown("Import").submit().says("Imported 1 record from 2 rows", "=Wall", "5 Apr 2026")
		wantWords(t, v.open("/records/lead/export").body, ",'+49; 30,")

		whole := v.open(start).upload("Termin,WERT,Kontakt,Geschäft\n03/04/2026,1000,\"two\nlines\",Roof\n,5,x,Gate\n,6,,door\n,5,x,Gate\n").is(200)
		whole.says("2 can be created, 2 skipped", "2 Roof Same values as an existing record skipped", "4 door Same Title as an existing record created", "5 Gate Same values as row 3 skipped")
		v.open(whole.addressOfLink("an existing record")).says("Roof", "3 Apr 2026")
		whole.asShown("Preview again").set("duplicates", "warn").submit().says("4 can be created")
		whole.asShown("Import").set("duplicates", "skip_similar").set("keep", "5").submit().says("Imported 2 records from 4 rows. Skipped 2 duplicates.", "5 records")

		v.open(start).form("Discard").submit().form("Discard").submit().says("discarded")
		v.open(download).is(404)
	})
}

func TestFailedRowsExpireAndAreAllKept(t *testing.T) {
	t.Parallel()
	s := keyedSite(t)
	_, v := serveRecords(s, fleetManifest)
	// Two errors in each row are more than a report lists.
	preview := v.open("/records/product/import").upload("name,List price\n" + strings.Repeat(",x\n", 1000))
	download := preview.asShown("Import").set("partial", "on").submit().addressOfLink("Download the failed rows")
	if rows := strings.Count(v.open(download).body, ",,x\r\n"); rows != 1000 {
		t.Errorf("the file has %d rows", rows)
	}
	s.tamper(`UPDATE import_failures SET created_at = created_at - 7 * 24 * 60 * 60 * 1000`)
	v.open(download).is(404).says("no longer kept")
}

func TestImportPageTellsTotalsFromRecords(t *testing.T) {
	t.Parallel()
	_, v := serveRecords(newSite(t), fleetManifest)
	start := v.open("/records/party/import")
	const customers = "Name;Email;City;Country;Sales\nAcme;a@example.com;Bonn;DE;1000\nTotal Energies;;Paris;FR;500\n"
	start.upload(customers+"Total;;;;1500\n").says("2 can be created", "4 This row is the total")
	start.upload(customers + "Total;t@example.com;Paris;FR;70\n").says("3 can be created, 0 skipped, 0 with errors")
	doubt := start.upload(customers+"Total;;;;70\n").says("2 can be created", "4 This row may be a total or a record", "Import anyway")
	doubt.asShown("Import").submit().is(400).says("Nothing was imported", "2 can be created")
	kept := doubt.asShown("Preview again").set("keep", "4").submit().says("4 Total Named like a total")
	kept.asShown("Import").submit().says("Imported 3 records")
}

func TestImportPageSpeaksToPeople(t *testing.T) {
	t.Parallel()
	_, v := serveRecords(newSite(t), fleetManifest)
	for _, c := range [][3]string{
		{"lead", "title,party_id\nRoof,Acme\n", "2 Party matches no party by its id or name or email"},
		{"lead", "title,party_id\nRoof,01KG8Z3V5T9M2Q7R4X6B1N0C8D\n", "2 Party was not found"},
		{"product", "name,List price,List Price (minor)\nA,1,1\n", "both fill List price: leave one out"},
		{"product", "name\n\"A\nB\"\n\"C\n", "from row 3 on, as a quote is never closed"},
		{"product", "n\x00a\x00", "not UTF-8"},
		{"product", " \n", "is empty"},
		{"product", "%PDF-1.7\n\xe2\xe3\n", "The file is a PDF document"},
		{"product", "A,B,C\nname,sku,List price\nD,E,1\n", "Row 1 looks like data"},
		{"product", "name" + strings.Repeat(",x", 500), "more than 500 columns"},
		{"product", "name\n" + strings.Repeat("x\n", 1001), "The file has more than 1000 rows"},
	} {
		answer := v.open("/records/" + c[0] + "/import").upload(c[1]).says(c[2])
		wantNoWords(t, answer.text(), "__", "nvalid arguments", "--", "`", "csv")
	}
	preview := v.open("/records/product/import").upload("Text,Text\nChai,A\n")
	preview.asShown("Import").set("column", "name", "gone").submit().is(409).says("Nothing was imported yet")
	preview.asShown("Import").set("column", "name", "sku").set("duplicates", "some").submit().is(400).says("Nothing was done")
	preview.asShown("Import").set("column", "sku", "name").submit().says("Imported 1 record", "A Chai")
}

func TestAPersonPicksTheHeaderRow(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, _ := serveRecords(s, fleetManifest)
	s.run("import", "party", s.file("old.csv", "name,city\nAcme,Bonn\nBeta,Kiel\n"))
	b := newBrowser(t).open(srv.url + "/records/party/import").signIn("ada")
	upload := func() *browser {
		const file = "Liste;Vertrieb;Nord\n\nKunde;Ort;Umsatz\nAcme;Bonn;1\nBeta;Ulm;2\n;Jena;3\nGamma;Hof;4\nTotal;;11\n"
		script[bool](b, `text => { const d = new DataTransfer(); d.items.add(new File([text], "k.csv")); document.querySelector("[type=file]").files = d.files; return true }`, file)
		return b.press("Preview")
	}
	upload().sees("row 1 is a guess").shot("import-header")
	b.click("Row 3").press("Import").sees("No column has a field yet", "Row 3 names the columns")
	script[bool](b, `() => ["name", "city"].every((field, i) => document.getElementsByName("column")[i].value = field)`)
	b.press("Preview again").sees("2 can be created, 1 skipped, 2 with errors").fits("import-preview")
	b.click("Leave out rows with errors").press("Import").sees("Imported 2 records", "Download the failed rows").shot("import-done")
	b.press("Import").sees("Download 2 failed rows").fits("import-failures")
	upload().sees("Your choices for the last file", "0 can be created, 3 skipped")
}

func TestImportCommandHandsBackTheFailedRows(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	file, failed := s.file("deals.csv", deals), filepath.Join(t.TempDir(), "failed.csv")
	command := func(path string, more ...string) []string {
		return append([]string{"import", "lead", path, "--mode", "partial", "--date-order", "dmy", "--map", "Geschäft=title", "--map", "Kontakt=contact_name",
			"--map", "Wert=expected_revenue_minor", "--map", "Termin=expected_close"}, more...)
	}
	s.wantExit(1, "if line 4 (row 3 in a spreadsheet) is one", "import", "lead", file)
	s.wantExit(1, "row 2 can't be the header", command(file, "--header-row", "2")...)
	s.wantExit(1, "must name a new file", command(file, "--failed-rows", file)...)
	s.wantExit(2, "--duplicates", command(file, "--duplicates", "some")...)
	s.wantExit(1, "3 of 5 rows failed", command(file, "--header-row", "3", "--failed-rows", failed)...)

	rows, err := os.ReadFile(failed)
	must(t, err)
	wantWords(t, string(rows), "line 8 (row 6 in a spreadsheet): `expected_revenue_minor`", ";'=Wall;")
	mend := strings.NewReplacer("lots", "7", ";;x;", ";Gate;x;", "\n;x;", "\nGate;x;")
	none := filepath.Join(t.TempDir(), "none.csv")
	wantWords(t, s.feed(mend.Replace(string(rows)), command("-", "--failed-rows", none)...), "Rows: 2. Created: 2.")
	if _, err := os.Stat(none); err == nil {
		t.Error("a file of no failed rows is left")
	}

	whole := "Geschäft;Kontakt;Wert;Termin\r\n" + mend.Replace(dealRows)
	wantWords(t, s.feed(whole, command("-", "--dry-run")...), "are not skipped: 4", "line 2: has the same values as the record")
	wantWords(t, s.feed(whole, command("-", "--duplicates", "skip_identical", "--keep-rows", "2")...), "Created: 1. Skipped: 3.")
}

func TestImportPageKnowsAReferenceByItsLabel(t *testing.T) {
	t.Parallel()
	srv, v := serveRecords(newSite(t), fleetManifest)
	id := srv.restLogin("ada").run("party/create", object{"name": "Acme"}).text("id")
	preview := v.open("/records/lead/import").upload("Title,Party\nBolts," + id + "\n").says("1 can be created")
	wantNoWords(t, preview.text(), "Columns left out")
	preview.form("Import").set("header").submit().says("Bolts", "Acme")
}
