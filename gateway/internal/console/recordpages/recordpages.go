// Package recordpages has the Records pages: lists, records, forms, totals,
// import and export. Package records does their work, with the person's own rights.
package recordpages

import (
	"embed"
	"errors"
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/internal/records"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

//go:embed templates/*.html static
var files embed.FS

// Pages serves /records.
type Pages struct {
	Identity   *identity.Service
	Dispatcher *dispatch.Dispatcher

	// MetaTool describes the models.
	MetaTool string
}

// Route adds the pages to r.
func (p Pages) Route(r page.Router) {
	r = r.With(page.Files{FS: files, Funcs: totalsFuncs})
	r.Get("/records", p.withRecords(showModels))
	r.Get("/records/:model", p.withModel("list", showRecords))
	r.Get("/records/:model/new", p.withModel("create", showRecordForm))
	r.Post("/records/:model/new", p.withModel("create", saveRecord)).Refill(p.withModel("create", refillRecordForm))
	r.Get("/records/:model/totals", p.withModel("search", showTotals))
	r.Get("/records/:model/ticked", p.withModel("list", confirmBatch))
	r.Post("/records/:model/ticked", p.withModel("list", runBatch)).Refill(p.withModel("list", refillBatch))
	r.Get("/records/:model/export", p.withModel("list", exportRecords))
	r.Get("/records/:model/import", p.withModel("bulk_create", showImport))
	r.Post("/records/:model/import", p.withModel("bulk_create", importRecords)).Refill(p.withModel("bulk_create", refillImport))
	r.Get("/records/:model/import/:id/rows", p.withModel("bulk_create", downloadFailure))
	r.Post("/records/:model/import/:id/discard", p.withModel("bulk_create", discardFailure))
	r.Get("/records/:model/:id", p.withModel("get", orDocument(p.showRecord)))
	r.Get("/records/:model/:id/edit", p.withModel("update", showRecordForm))
	r.Post("/records/:model/:id/edit", p.withModel("update", saveRecord)).Refill(p.withModel("update", refillRecordForm))
	r.Get("/records/:model/:id/run/:command", p.withModel("get", confirmCommand))
	r.Post("/records/:model/:id/run/:command", p.withModel("get", runCommand)).Refill(p.withModel("get", refillCommand))
}

// A recordsVisit is a request for a page of Records.
type recordsVisit struct {
	*page.Visit
	client *records.Client
	model  *records.Model
	id     string
}

func (p Pages) withRecords(next func(recordsVisit) error) page.Handler {
	return page.SignedIn(func(v *page.Visit) error {
		client, err := records.Open(v.Ctx, p.Dispatcher, v.Auth, p.MetaTool)
		visit := recordsVisit{v, client, client.Model(v.Request.PathValue("model")), v.Request.PathValue("id")}
		if err == nil {
			err = next(visit)
		}
		if errors.Is(err, records.ErrNotFound) {
			err = showUnsaved(visit)
		}
		return refusalToPageError(err)
	})
}

// withModel admits those who may run the command on the model in the path.
func (p Pages) withModel(command string, next func(recordsVisit) error) page.Handler {
	return p.withRecords(func(v recordsVisit) error {
		if v.model == nil || !v.model.Can(command) {
			return records.ErrNotFound
		}
		return next(v)
	})
}

func refusalToPageError(err error) error {
	refusal, refused := errors.AsType[*records.Refusal](err)
	switch {
	case errors.Is(err, records.ErrNotFound):
		return page.NewError(http.StatusNotFound, prose.Sentence(err.Error()))
	case !refused:
		return err
	case refusal.Outcome == dispatch.Conflict:
		return page.NewError(http.StatusConflict, prose.Sentence(refusal.Message))
	default:
		return page.NewError(http.StatusBadRequest, prose.Sentence(refusal.Message))
	}
}
