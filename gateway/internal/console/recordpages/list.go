package recordpages

import (
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/console/importstore"
	"github.com/gatehouse/gatehouse/gateway/internal/records"
)

type modelsPage struct{ Modules []records.Module }

func (modelsPage) Template() string { return "models.html" }

func showModels(v recordsVisit) error {
	return v.Render(http.StatusOK, modelsPage{Modules: v.client.Modules})
}

type listPage struct {
	*records.List

	// Failure is set just after an import that left rows out.
	Failure *importstore.Failure
}

func (listPage) Template() string { return "list.html" }

func showRecords(v recordsVisit) error {
	list, err := v.client.List(v.Ctx, v.model, v.Request.URL.Query())
	if err != nil {
		return err
	}
	failure, err := v.findFailure(v.Request.URL.Query().Get(failureParam))
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, listPage{list, failure})
}
