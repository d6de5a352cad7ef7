package recordpages

import "io"

func exportRecords(v recordsVisit) error {
	return v.StreamCSV(v.model.Name, func(w io.Writer) error { return v.client.Export(v.Ctx, v.model, v.Request.URL.Query(), w) })
}
