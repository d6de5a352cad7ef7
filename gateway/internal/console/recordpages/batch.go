package recordpages

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/records"
	"github.com/gatehouse/gatehouse/store"
)

// A batchPage confirms a task for the ticked records of a list. Its address has
// task, the list's own query as list, and the ids as tick, several to a value.
type batchPage struct {
	page.FormError
	*records.Batch
	Erasure *records.Erasure

	// Back is the list's address, and Address the page's own.
	Back, Address string
}

func (batchPage) Template() string { return "batch.html" }

// Basis implements page.Editor.
func (p batchPage) Basis() string { return p.Versions() + p.Form.Layout() }

// loadBatchPage takes nil for a new form.
func (v recordsVisit) loadBatchPage(ids []string, sent url.Values) (*batchPage, error) {
	query := v.Request.URL.Query()
	batch, err := v.client.Batch(v.Ctx, v.model, query.Get("task"), ids, sent)
	return &batchPage{Batch: batch, Back: v.listAddress(), Address: v.model.Path() + "/ticked?" + query.Encode()}, err
}

func (v recordsVisit) listQuery() url.Values {
	query, _ := url.ParseQuery(v.Request.URL.Query().Get("list")) // what is well-formed of it will do
	return query
}

func (v recordsVisit) listAddress() string {
	return strings.TrimSuffix(v.model.Path()+"?"+v.listQuery().Encode(), "?")
}

func (v recordsVisit) renderBatchPage(data *batchPage, refusal error) (err error) {
	if data.Erasure, err = v.client.Erasure(v.Ctx, v.model, data.Action, data.Rows...); err != nil {
		return err
	}
	return v.renderInputs(data, data.Form, refusal)
}

func confirmBatch(v recordsVisit) error {
	query := v.Request.URL.Query()
	ids := strings.Fields(strings.Join(query["tick"], " "))
	if len(ids) == 0 || query.Get("task") == "" {
		return v.RedirectWithWarning(v.listAddress(), "Tick one or more records, and choose what to do with them.")
	}
	// An action may give numbers in this order, and a list shows the newest first.
	if v.listQuery().Get("sort") == "" {
		slices.Sort(ids)
	}
	data, err := v.loadBatchPage(ids, nil)
	if err != nil {
		return err
	}
	return v.renderBatchPage(data, nil)
}

func (v recordsVisit) loadSentBatch() (*batchPage, error) {
	return v.loadBatchPage(strings.Fields(v.Field("ids")), v.Request.PostForm)
}

func refillBatch(v recordsVisit) error {
	data, err := v.loadSentBatch()
	if err != nil {
		return err
	}
	return v.renderBatchPage(data, nil)
}

func runBatch(v recordsVisit) error {
	data, err := v.loadSentBatch()
	if err != nil {
		return err
	}
	count := page.Plural(len(data.Rows), "record")
	made, err := v.client.RunBatch(v.Ctx, data.Batch, v.Field("versions"), v.SendingKey())
	switch {
	case errors.Is(err, store.ErrUncertain): // which a failure to show the records would hide
		return err
	case err != nil:
		return v.renderBatchPage(data, err)
	default:
		return v.leadOn(made, data.Action.Label+": done for "+count+".", data.Back)
	}
}
