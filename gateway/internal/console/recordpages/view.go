package recordpages

import (
	"net/http"
	"strconv"

	"github.com/gatehouse/gatehouse/gateway/internal/records"
)

type viewPage struct{ *records.View }

func (viewPage) Template() string { return "view.html" }

func showRecord(v recordsVisit) error {
	below, _ := strconv.ParseUint(v.Request.FormValue("history_before"), 10, 31) // anything else gives the newest
	view, err := v.client.View(v.Ctx, v.model, v.id, int(below))
	if err == nil {
		err = v.client.AddHistory(v.Ctx, view)
	}
	if err != nil {
		return err
	}
	if view.Deleted {
		return v.Render(http.StatusNotFound, viewPage{view})
	}
	if err := v.client.AddRelated(v.Ctx, view); err != nil {
		return err
	}
	return v.Render(http.StatusOK, viewPage{view})
}
