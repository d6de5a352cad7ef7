package recordpages

import (
	"encoding/base64"
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/records"
)

// maxUpload leaves room for the preview's form, which carries the file in base64.
const maxUpload = 700_000

type importPage struct {
	page.FormError
	records.Upload
	Model  *records.Model
	Report *records.Report
}

func (importPage) Template() string { return "import.html" }

// Encoded survives a form, which would change the file's line ends.
func (p *importPage) Encoded() string { return base64.RawURLEncoding.EncodeToString([]byte(p.CSV)) }

func showImport(v recordsVisit) error {
	return v.Render(http.StatusOK, &importPage{Model: v.model})
}

// refillImport shows the preview, whichever button was pressed.
func refillImport(v recordsVisit) error {
	v.Request.PostForm.Del("import")
	return importRecords(v)
}

func importRecords(v recordsVisit) error {
	data := &importPage{Model: v.model}
	err := v.readUpload(&data.Upload)
	if err == nil && v.Request.PostForm.Has("import") {
		if data.Report, err = v.client.Import(v.Ctx, v.model, &data.Upload, v.SendingKey()); err == nil {
			return v.RedirectWithNotice(v.model.Path(), "Imported "+page.Plural(data.Report.Created, "record")+" from "+page.Plural(data.Report.Total, "row")+".")
		}
	} else if err == nil {
		data.Report, err = v.client.Preview(v.Ctx, v.model, &data.Upload)
	}
	if err != nil {
		return v.RenderAgain(refusalToPageError(err), data)
	}
	return v.Render(http.StatusOK, data)
}

func (v recordsVisit) readUpload(u *records.Upload) error {
	*u = records.Upload{DateOrder: v.Field("date_order"), MatchOn: v.Field("match_on"), Partial: v.Request.PostForm.Has("partial")}
	headers, fields := v.Request.PostForm["header"], v.Request.PostForm["column"]
	for i := range min(len(headers), len(fields)) {
		u.Columns = append(u.Columns, records.Binding{Header: headers[i], Field: fields[i]})
	}
	content, err := base64.RawURLEncoding.DecodeString(v.Field("content"))
	if file, chosen := v.Upload("file"); chosen {
		content, err = file, nil
	}
	switch {
	case err != nil || len(content) == 0:
		return page.NewError(http.StatusBadRequest, "Choose a CSV file that has a header line, and a line for each record.")
	case len(content) > maxUpload:
		return page.NewError(http.StatusRequestEntityTooLarge, "The file is over the limit of 700 kB. Split it, or have the operator run `gatehouse import`.")
	}
	u.CSV = string(content)
	return nil
}
