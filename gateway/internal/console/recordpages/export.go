package recordpages

import "net/http"

func exportRecords(v recordsVisit) error {
	v.OfferCSV(v.model.Name)
	err := v.client.Export(v.Ctx, v.model, v.Request.URL.Query(), v.Response)
	if err != nil && v.Response.Committed {
		// Only a broken download tells a browser that the file is not whole.
		v.Log.Warn("an export broke off", "model", v.model.Name, "error", err)
		panic(http.ErrAbortHandler)
	}
	if err != nil {
		v.Response.Header().Del("Content-Disposition")
	}
	return err
}
