package recordpages

import (
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/records"
)

type viewPage struct{ *records.View }

func (viewPage) Template() string { return "view.html" }

func showRecord(v recordsVisit) error {
	view, err := v.client.View(v.Ctx, v.model, v.id)
	if err == nil {
		err = v.client.AddRelated(v.Ctx, view)
	}
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, viewPage{view})
}
