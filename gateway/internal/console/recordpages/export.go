package recordpages

import (
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
)

func exportRecords(v recordsVisit) error {
	header := v.Response.Header()
	header.Set("Content-Type", "text/csv; charset=utf-8")
	header.Set("Content-Disposition", `attachment; filename="`+v.model.Name+`.csv"`)
	err := v.client.Export(v.Ctx, v.model, v.Request.URL.Query(), v.Response, page.CSVCell)
	if err != nil && v.Response.Committed {
		// Only a broken download tells a browser that the file is not whole.
		v.Log.Warn("an export broke off", "model", v.model.Name, "error", err)
		panic(http.ErrAbortHandler)
	}
	if err != nil {
		header.Del("Content-Disposition")
	}
	return err
}
