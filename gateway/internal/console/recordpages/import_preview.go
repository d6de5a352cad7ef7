package recordpages

import (
	"encoding/base64"
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/records"
	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
)

// The choice of a header shows this much of each row.
const (
	shownCells = 12
	shownRunes = 40
)

// A previewPage shows what a file would do, and how it is read. Report is nil
// while the columns can't be imported.
type previewPage struct {
	page.FormError
	*records.Upload
	Model  *records.Model
	Report *records.Report
}

func (previewPage) Template() string { return "import_preview.html" }

// Encoded survives a form, which would change the file's line ends.
func (p *previewPage) Encoded() string {
	return base64.RawURLEncoding.EncodeToString([]byte(p.Content))
}

// FirstRows are those that can be chosen as the header, all of one width.
func (p *previewPage) FirstRows() []csvfile.Row {
	width := 0
	for _, row := range p.File.Head {
		width = min(max(width, len(row.Cells)), shownCells)
	}
	rows := make([]csvfile.Row, len(p.File.Head))
	for i, row := range p.File.Head {
		rows[i] = csvfile.Row{Place: row.Place, Cells: make([]string, width)}
		for j, cell := range row.Cells[:min(len(row.Cells), width)] {
			if rows[i].Cells[j] = fmt.Sprintf("%.*s", shownRunes, cell); rows[i].Cells[j] != cell {
				rows[i].Cells[j] += "…"
			}
		}
	}
	return rows
}

// Joined lists the labels of the fields that several columns fill.
func (p *previewPage) Joined() (labels []string) {
	columns := map[string]int{}
	for _, c := range p.Columns {
		columns[c.Field]++
	}
	for _, f := range p.Model.Writable() {
		if columns[f.Name] > 1 {
			labels = append(labels, f.Label)
		}
	}
	return labels
}

// LeftOut lists the headers of the columns that fill no field.
func (p *previewPage) LeftOut() (headers []string) {
	for _, c := range p.Columns {
		if c.Field == "" && c.Header != "" {
			headers = append(headers, c.Header)
		}
	}
	return headers
}
