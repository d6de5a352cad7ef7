package recordpages

import (
	"crypto/rand"
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/records"
)

type viewPage struct {
	*records.View

	// Key makes a form that is sent twice run once.
	Key string
}

func (viewPage) Template() string { return "view.html" }

func showRecord(v recordsVisit) error {
	view, err := v.client.View(v.Ctx, v.model, v.id)
	if err == nil {
		err = v.client.AddRelated(v.Ctx, view)
	}
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, viewPage{View: view, Key: rand.Text()})
}
