package console

import (
	"errors"
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/internal/records"
)

func routeRecords(r router) {
	r.get("/records", withRecords(showModels))
	r.get("/records/:model", onModel("list", showRecords))
	r.get("/records/:model/new", onModel("create", showRecordForm))
	r.post("/records/:model/new", onModel("create", saveRecord))
	r.get("/records/:model/export", onModel("list", exportRecords))
	r.get("/records/:model/import", onModel("bulk_create", showImport))
	r.post("/records/:model/import", onModel("bulk_create", importRecords))
	r.get("/records/:model/:id", onModel("get", showRecord))
	r.get("/records/:model/:id/edit", onModel("update", showRecordForm))
	r.post("/records/:model/:id/edit", onModel("update", saveRecord))
	r.get("/records/:model/:id/run/:command", onModel("get", confirmCommand))
	r.post("/records/:model/:id/run/:command", onModel("get", runCommand))
}

// A recordsVisit is a request for a page of Records.
type recordsVisit struct {
	*visit
	client *records.Client
	model  *records.Model
	id     string
}

func withRecords(next func(recordsVisit) error) handler {
	return signedIn(func(v *visit) error {
		client, err := records.Open(v.ctx, v.Dispatcher, v.auth, v.MetaTool)
		if err == nil {
			err = next(recordsVisit{v, client, client.Model(v.r.PathValue("model")), v.r.PathValue("id")})
		}
		return wordRefusal(err)
	})
}

// onModel admits those who may run the command on the model in the path.
func onModel(command string, next func(recordsVisit) error) handler {
	return withRecords(func(v recordsVisit) error {
		if v.model == nil || !v.model.Can(command) {
			return records.ErrNotFound
		}
		return next(v)
	})
}

func wordRefusal(err error) error {
	refusal, refused := errors.AsType[*records.Refusal](err)
	switch {
	case errors.Is(err, records.ErrNotFound):
		return problem(http.StatusNotFound, prose.Sentence(err.Error()))
	case !refused:
		return err
	case refusal.Outcome == dispatch.Conflict:
		return problem(http.StatusConflict, prose.Sentence(refusal.Message))
	default:
		return problem(http.StatusBadRequest, prose.Sentence(refusal.Message))
	}
}

func showModels(v recordsVisit) error { return v.render(http.StatusOK, "records", v.client.Modules) }

func showRecords(v recordsVisit) error {
	list, err := v.client.List(v.ctx, v.model, v.r.URL.Query())
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "records_list", list)
}
