package console

import (
	"crypto/rand"
	"encoding/base64"
	"io"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/records"
)

// maxUpload leaves room for the preview's form, which carries the file in base64.
const maxUpload = 700_000

type importPage struct {
	formError
	records.Upload
	Model  *records.Model
	Report *records.Report
	Key    string
}

// Encoded survives a form, which would change the file's line ends.
func (p *importPage) Encoded() string { return base64.RawURLEncoding.EncodeToString([]byte(p.CSV)) }

func showImport(v recordsVisit) error {
	return v.render(http.StatusOK, "records_import", &importPage{Model: v.model})
}

func importRecords(v recordsVisit) error {
	page := &importPage{Model: v.model, Key: rand.Text()}
	err := v.readUpload(&page.Upload)
	if err == nil && v.r.PostForm.Has("import") {
		if page.Report, err = v.client.Import(v.ctx, v.model, &page.Upload, v.field("key")); err == nil {
			return v.done(v.model.Path(), "Imported "+plural(page.Report.Created, "record")+" from "+plural(page.Report.Total, "row")+".")
		}
	} else if err == nil {
		page.Report, err = v.client.Preview(v.ctx, v.model, &page.Upload)
	}
	if err != nil {
		return v.again(wordRefusal(err), "records_import", page)
	}
	return v.render(http.StatusOK, "records_import", page)
}

func (v recordsVisit) readUpload(u *records.Upload) error {
	*u = records.Upload{DateOrder: v.field("date_order"), MatchOn: v.field("match_on"), Partial: v.r.PostForm.Has("partial")}
	headers, fields := v.r.PostForm["header"], v.r.PostForm["column"]
	for i := range min(len(headers), len(fields)) {
		u.Columns = append(u.Columns, records.Binding{Header: headers[i], Field: fields[i]})
	}
	content, err := base64.RawURLEncoding.DecodeString(v.field("content"))
	if file, _, absent := v.r.FormFile("file"); absent == nil {
		content, err = io.ReadAll(file)
	}
	switch {
	case err != nil || len(content) == 0:
		return problem(http.StatusBadRequest, "Choose a CSV file that has a header line, and a line for each record.")
	case len(content) > maxUpload:
		return problem(http.StatusRequestEntityTooLarge, "The file is over the limit of 700 kB. Split it, or have the operator run `gatehouse import`.")
	}
	u.CSV = string(content)
	return nil
}

func exportRecords(v recordsVisit) error {
	header := v.w.Header()
	header.Set("Content-Type", "text/csv; charset=utf-8")
	header.Set("Content-Disposition", `attachment; filename="`+v.model.Name+`.csv"`)
	err := v.client.Export(v.ctx, v.model, v.r.URL.Query(), v.w, csvCell)
	if err != nil && v.w.(*echo.Response).Committed {
		// Only a broken download tells a browser that the file is not whole.
		v.Log.Warn("an export broke off", "model", v.model.Name, "error", err)
		panic(http.ErrAbortHandler)
	}
	if err != nil {
		header.Del("Content-Disposition")
	}
	return err
}
