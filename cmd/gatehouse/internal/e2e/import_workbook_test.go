package e2e

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/xuri/excelize/v2"
)

// priceList is a workbook with data on two sheets.
func priceList(t *testing.T) string {
	book := excelize.NewFile()
	must(t, book.SetSheetName("Sheet1", "Contacts"))
	_, err := book.NewSheet("Prices")
	must(t, err)
	for sheet, rows := range map[string][][]any{
		"Contacts": {{"Last Name", "First Name", "City"}, {"Example", "Pat", "Oslo"}},
		"Prices":   {{"Prices 2027"}, {"SKU", "List price", "Tax rate", "Name"}, {"A", 19.5, "7%"}, {"B", 5}, {"C", 1.25, 19, "Nori"}},
	} {
		for i, row := range rows {
			must(t, book.SetSheetRow(sheet, fmt.Sprint("A", i+1), &row))
		}
	}
	content, err := book.WriteToBuffer()
	must(t, err)
	return content.String()
}

const oldPrices = "sku,name,List price\nA,Chai,18\nB,Tofu,5\n"

func TestImportCommandReadsAWorkbook(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.feed(oldPrices, "import", "product", "-")
	book := priceList(t)
	file := s.file("prices.xlsx", book)
	s.wantExit(1, `the sheets with data are "Contacts", "Prices": name one with --sheet`, "import", "product", file)
	s.wantExit(2, "--match-on sku", "import", "product", file, "--on-match", "update")
	wantWords(t, s.feed(book, "import", "product", "-", "--sheet", "Prices", "--match-on", "sku", "--on-match", "update"), "Rows: 3. Created: 1. Updated: 1. Skipped: 1.")
	s.run("import", "party", file, "--sheet", "Contacts", "--map", "First Name=name", "--map", "Last Name=name")
	wantWords(t, s.feed("title,party\nRoof,pat example\n", "import", "lead", "-"), "Created: 1.")
}

func TestAPersonUpdatesPricesFromAWorkbook(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, v := serveRecords(s, fleetManifest)
	s.feed(oldPrices, "import", "product", "-")
	book := priceList(t)

	joined := v.open("/records/party/import").upload(book).asShown("Preview again").set("column", "name", "name", "city").submit()
	joined.says("Joined from several columns: Name", "Pat Example").asShown("Import").set("sheet", "Prices").submit().is(409).says("Nothing was imported yet")

	b := newBrowser(t).open(srv.url + "/records/product/import").signIn("ada").shot("import-start")
	script[bool](b, `text => { const d = new DataTransfer(); d.items.add(new File([Uint8Array.from(atob(text), c => c.charCodeAt(0))], "p.xlsx")); document.querySelector("[type=file]").files = d.files; return true }`,
		base64.StdEncoding.EncodeToString([]byte(book)))
	b.press("Preview").sees("Several sheets have data")
	script[bool](b, `() => Object.entries({sheet: "Prices", match_on: "sku", on_match: "update"}).every(([name, value]) => document.getElementsByName(name)[0].value = value)`)
	b.press("Preview again").sees("1 can be created, 1 updated, 1 skipped", "18.00", "19.50").fits("import-update")
	b.press("Import").sees("Updated 1 record and created 1 from 3 rows", "19.50")
}
