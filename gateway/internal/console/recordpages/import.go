package recordpages

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/gatehouse/gatehouse/gateway/internal/console/importstore"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/records"
)

// maxUpload leaves room for the preview's form, which carries the file in base64.
const maxUpload = 700_000

// An importPage asks for a file.
type importPage struct {
	page.FormError
	Model    *records.Model
	Failures []importstore.Failure
}

func (importPage) Template() string { return "import.html" }

func (v recordsVisit) imports() importstore.Imports {
	return importstore.Imports{Store: v.Store, User: v.User(), Model: v.model.Name}
}

func showImport(v recordsVisit) error { return v.askForFile(nil) }

// askForFile shows why the last one was refused, if it was.
func (v recordsVisit) askForFile(refusal error) error {
	failures, err := v.imports().Failures(v.Ctx)
	if err != nil {
		return err
	}
	data := &importPage{Model: v.model, Failures: failures}
	if refusal != nil {
		return v.RenderAgain(refusalToPageError(refusal), data)
	}
	return v.Render(http.StatusOK, data)
}

// refillImport shows the preview, whichever button was pressed.
func refillImport(v recordsVisit) error {
	v.Request.PostForm.Del("import")
	v.Request.PostForm.Del("download")
	return importRecords(v)
}

func importRecords(v recordsVisit) error {
	u, err := v.readUpload()
	if err != nil {
		return v.askForFile(err)
	}
	form := v.Request.PostForm
	var refusal error
	switch {
	case u.Remapped && form.Has("import"):
		refusal = page.NewError(http.StatusConflict, "Nothing was imported yet, as the columns or their fields have changed. Check them below.")
	case form.Has("import"):
		key := v.SendingKey()
		report, err := v.client.Import(v.Ctx, v.model, u, key)
		if err == nil {
			return v.finishImport(u, report, key)
		}
		if _, refused := errors.AsType[*records.Refusal](err); !refused {
			return err
		}
		refusal = refusalToPageError(err)
	}

	report, err := v.client.Preview(v.Ctx, v.model, u)
	if err != nil {
		return v.RenderAgain(refusalToPageError(err), &previewPage{Upload: u, Model: v.model})
	}
	// The person may leave now, to mend the whole file.
	if form.Has("header") && !u.Remapped {
		v.remember(u)
	}
	data := &previewPage{Upload: u, Model: v.model, Report: report}
	switch {
	case refusal != nil:
		return v.RenderAgain(refusal, data)
	case form.Has("download") && len(report.RowsToMend()) > 0:
		file, err := report.FailedFile()
		if err != nil {
			return err
		}
		return v.sendFailedRows(file.CSV)
	}
	return v.Render(http.StatusOK, data)
}

func (v recordsVisit) readUpload() (*records.Upload, error) {
	content, err := base64.RawURLEncoding.DecodeString(v.Field("content"))
	if file, chosen := v.Upload("file"); chosen {
		content, err = file, nil
	}
	switch {
	case err != nil || len(content) == 0:
		return nil, page.NewError(http.StatusBadRequest, "Choose a CSV or Excel file that has a header row, and a row for each record.")
	case len(content) > maxUpload:
		return nil, page.NewError(http.StatusRequestEntityTooLarge, "The file is over the limit of 700 kB. Split it, or have the operator run `gatehouse import`.")
	}
	form := v.Request.PostForm
	u := &records.Upload{Content: string(content), Sheet: v.Field("sheet"), Mapping: records.Mapping{
		DateOrder: v.Field("date_order"), MatchOn: v.Field("match_on"), OnMatch: v.Field("on_match"), Duplicates: v.Field("duplicates"), Partial: form.Has("partial"),
	}}
	u.HeaderRow, _ = strconv.Atoi(v.Field("header_row")) // 0 has it found
	for _, value := range form["keep"] {
		if row, err := strconv.Atoi(value); err == nil {
			u.KeepRows = append(u.KeepRows, row)
		}
	}
	// What was chosen for one sheet says nothing of another.
	otherSheet := u.Sheet != v.Field("shown_sheet")
	if otherSheet {
		u.HeaderRow, u.KeepRows = 0, nil
	}
	headers, fields := form["header"], form["column"]
	for i := range min(len(headers), len(fields)) {
		u.Columns = append(u.Columns, records.Binding{Header: headers[i], Field: fields[i]})
	}
	earlier, err := v.imports().Mappings(v.Ctx)
	if err != nil {
		return nil, err
	}
	err = u.Read(v.Ctx, v.model, earlier)
	u.Remapped = u.Remapped || otherSheet
	return u, err
}

// remember can fail without harm to the import.
func (v recordsVisit) remember(u *records.Upload) {
	if err := v.imports().Remember(v.Ctx, u.Mapping); err != nil {
		v.Log.Warn("the mapping of an import was not saved", "model", v.model.Name, "error", err)
	}
}

// finishImport returns no error that would hide that the records were created.
func (v recordsVisit) finishImport(u *records.Upload, report *records.Report, key string) error {
	v.remember(u)
	to, notice := v.model.Path(), "Imported "+page.Plural(report.Created, "record")+" from "+page.Plural(report.Total, "row")+"."
	if u.OnMatch == "update" {
		notice = fmt.Sprintf("Updated %s and created %d from %s.", page.Plural(report.Updated, "record"), report.Created, page.Plural(report.Total, "row"))
	}
	if report.Skipped > 0 && u.OnMatch == "update" {
		notice += " Skipped " + page.Plural(report.Skipped, "row") + " with nothing new."
	} else if report.Skipped > 0 {
		notice += " Skipped " + page.Plural(report.Skipped, "duplicate") + "."
	}
	file, err := report.FailedFile()
	if totals := report.Failed - file.Count; totals > 0 {
		notice += " Left out " + page.Plural(totals, "row") + " of totals."
	}
	if err == nil && file.Count > 0 {
		to += "?" + failureParam + "=" + key
		err = v.imports().KeepFailure(v.Ctx, key, file)
	}
	if err != nil {
		v.Log.Warn("the failed rows of an import were not saved", "model", v.model.Name, "error", err)
		notice += fmt.Sprintf(" To get the %s with errors, preview the file again.", page.Plural(file.Count, "row"))
	}
	return v.RedirectWithNotice(to, notice)
}
