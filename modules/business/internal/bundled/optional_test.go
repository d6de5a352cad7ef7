package bundled_test

import (
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/modules/business/internal/bundled"
	"github.com/gatehouse/gatehouse/modules/business/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/schema/schematest"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

type values = model.Record

// A firm has every bundled module.
type firm struct {
	testing.TB
	store *store.Store
	set   *model.Set
}

// write expects a refusal with these words, or success if there are none.
func (f firm) write(refusal string, do func(*record.Writer) (record.Row, error)) values {
	f.Helper()
	var row record.Row
	err := f.store.Write(f.Context(), func(tx *store.Tx) (err error) {
		row, err = do(record.NewWriter(tx, f.store.Now()))
		return err
	})
	if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
		f.Fatalf("got %v, want %q", err, refusal)
	}
	return row.Values
}

func (f firm) create(name, refusal string, v values, lines ...values) any {
	f.Helper()
	return f.write(refusal, func(w *record.Writer) (record.Row, error) {
		return w.Create(f.Context(), f.set.Model(name), schematest.Input(f.set.Model(name), v, lines))
	})[model.ID]
}

func (f firm) act(name, action string, id any, refusal string) values {
	f.Helper()
	m := f.set.Model(name)
	return f.write(refusal, func(w *record.Writer) (record.Row, error) {
		return w.Act(f.Context(), m, m.Action(action), id.(string), nil)
	})
}

func TestOptionalPacks(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		var files []manifest.File
		for _, id := range []string{"helpdesk", "projects", "inventory", "purchase"} {
			files = append(files, manifest.File{Name: id, Text: bundled.Files()[id]})
		}
		s := storetest.Open(t, cfg)
		f := firm{t, s, schematest.Install(t, s, files...)}
		f.buysIntoStock()
		f.closesAProject()
		f.reopensATicket()
	})
}

func (f firm) buysIntoStock() {
	bolt := f.create("product", "", values{"name": "Bolt"})
	item := f.create("stock_item", "", values{"product_id": bolt})
	header := values{"party_id": f.create("party", "", values{"name": "Supplier"})}
	line := values{"product_id": bolt, "stock_item_id": item, "quantity": int64(3), "unit_price_minor": int64(10)}
	f.create("purchase_order", "the line's product", header, values{"stock_item_id": item, "unit_price_minor": int64(1)})
	order := f.create("purchase_order", "", header, line, line, values{"description": "Freight", "unit_price_minor": int64(500)})
	f.act("purchase_order", "receive", order, "must be ordered")
	f.act("purchase_order", "place", order, "")
	f.act("purchase_order", "receive", order, "")
	f.create("stock_move", "more than is in stock", values{"stock_item_id": item, "quantity": int64(-7)})
	f.create("stock_move", "", values{"stock_item_id": item, "quantity": int64(-6)})
}

func (f firm) closesAProject() {
	project := f.create("project", "", values{"name": "Move"})
	task := values{"project_id": project, "title": "Pack"}
	spent := values{"task_id": f.create("project_task", "", task), "minutes": int64(30)}
	f.create("project_time", "", spent)
	f.act("project", "close", project, "")
	f.create("project_task", "active project", task)
	f.create("project_time", "active project", spent)
}

func (f firm) reopensATicket() {
	ticket := f.create("helpdesk_ticket", "", values{"subject": "No power"})
	solved := f.act("helpdesk_ticket", "solve", ticket, "")
	reopened := f.act("helpdesk_ticket", "reopen", ticket, "")
	if solved["solved_at"] == nil || reopened["solved_at"] != nil {
		f.Errorf("solved at %v, then at %v", solved["solved_at"], reopened["solved_at"])
	}
}
