package bundled_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/modules/business/internal/bundled"
	"github.com/gatehouse/gatehouse/modules/business/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/business/internal/schema/schematest"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func BenchmarkDeliver1000Lines(b *testing.B) {
	s := storetest.Open(b, store.Config{URL: "sqlite://" + filepath.Join(b.TempDir(), "gatehouse.db"), SecretKey: strings.Repeat("5a", 32)})
	f := firm{b, s, schematest.Install(b, s, manifest.File{Text: bundled.Files()["inventory"]}, manifest.File{Text: bundled.Files()["sales_stock"]})}
	bolt := f.create("product", "", values{"name": "Bolt", "list_price_minor": int64(5)})
	f.create("stock_move", "", values{"stock_item_id": f.create("stock_item", "", values{"product_id": bolt}), "quantity": int64(1e12)})
	header, lines := values{"party_id": f.create("party", "", values{"name": "Acme"})}, make([]values, 1000)
	for i := range lines {
		lines[i] = values{"product_id": bolt}
	}
	for b.Loop() {
		b.StopTimer()
		order := f.create("sale_order", "", header, lines...)
		f.act("sale_order", "confirm", order, "")
		b.StartTimer()
		f.act("sale_order", "deliver", order, "")
	}
}
