package recordpages

import (
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/console/importstore"
	"github.com/gatehouse/gatehouse/gateway/internal/records"
	"github.com/gatehouse/gatehouse/gateway/internal/records/totals"
)

type modelsPage struct{ *records.Client }

func (modelsPage) Template() string { return "models.html" }

// Reports are those of a model and its lines.
func (p modelsPage) Reports(m *records.Model) []totals.ReportLink { return totals.Reports(p.Client, m) }

func showModels(v recordsVisit) error {
	return v.Render(http.StatusOK, modelsPage{v.client})
}

type listPage struct {
	*records.List
	Reports []totals.ReportLink

	// Failure is set just after an import that left rows out.
	Failure *importstore.Failure
}

func (listPage) Template() string { return "list.html" }

func showRecords(v recordsVisit) error {
	if v.model.Single {
		id, err := v.client.SingleID(v.Ctx, v.model)
		if err != nil {
			return err
		}
		return v.Redirect(v.model.Path() + "/" + id)
	}
	list, err := v.client.List(v.Ctx, v.model, v.Request.URL.Query())
	if err != nil {
		return err
	}
	failure, err := v.findFailure(v.Request.URL.Query().Get(failureParam))
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, listPage{list, totals.Reports(v.client, v.model), failure})
}
