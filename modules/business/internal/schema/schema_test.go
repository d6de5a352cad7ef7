package schema_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const (
	shopGroups  = "read_group = 'shop.user'; write_group = 'shop.user'"
	addonGroups = "read_group = 'addon.user'; write_group = 'addon.user'"
	needsShop   = "dependencies = { shop = '>=1' }"
)

// shop has a model of items. edits are pairs of old and new text.
func shop(version, more string, edits ...string) string {
	return strings.NewReplacer(edits...).Replace(module("shop", version,
		table("shelf", shopGroups), field("label", ""),
		table("item", shopGroups),
		field("name", "personal_data = true; lookup = true"),
		field("code", "kind = 'sequence'; format = 'I-{001}'"),
		field("price", "kind = 'money'; class = 'financial'"),
		field("size", "kind = 'select'; options = ['S', 'L']"),
		field("shelf_id", "kind = 'ref'; to = 'shelf'"))) + more
}

func (f fixture) stock() {
	f.installs(shop("1.0.0", ""), "Create the model item, with name, code")
	shelf := f.create("shelf", model.Record{"label": "top"})
	f.create("item", model.Record{"name": "Ärmel", "price": int64(5), "size": "S", "shelf_id": shelf})
	f.create("item", model.Record{"name": "Ärmel", "size": "L"})
}

func TestEveryBundledModuleInstallsAmongStartingProcesses(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		ids := []string{"helpdesk", "projects", "inventory", "purchase"}
		errs := make([]error, len(ids))
		var wg sync.WaitGroup
		for i, id := range ids {
			r := open(t, cfg).registry
			wg.Go(func() {
				if errs[i] = r.InstallDefaults(t.Context(), "alice"); errs[i] == nil {
					_, errs[i] = r.Install(t.Context(), "alice", registry.Source{Name: id})
				}
			})
		}
		wg.Wait()
		f := open(t, cfg)
		f.must(errors.Join(errs...))
		var rows int
		f.must(f.store.QueryRow(t.Context(), `SELECT COUNT(*) FROM audit WHERE event_type = 'MODULE'`).Scan(&rows))
		if rows != 9 {
			t.Errorf("got %d installs; want each of the 9 modules once", rows)
		}
	})
}

func TestUpgradeRefusesToLoseData(t *testing.T) {
	eachStore(t, func(f fixture) {
		f.stock()
		for words, text := range map[string]string{
			`op = "drop", model = "item", field = "price"`:     shop("2.0.0", "", `"price"`, `"cost"`),
			`model item is gone`:                               shop("2.0.0", "", `"item"`, `"thing"`),
			"was money and is now date":                        shop("2.0.0", "", "'money'", "'date'"),
			"was a ref to shelf and is now a ref to item":      shop("2.0.0", "", "to = 'shelf'", "to = 'item'"),
			`used by 1 record: in a new version`:               shop("2.0.0", "", "'L'", "'XL'"),
			`option "M" of item.size is gone`:                  shop("2.0.0", migration("2.0.0", "op = 'map_option'; model = 'item'; field = 'size'; from = 'L'; to = 'M'")),
			"item.price is required, but is empty in 1 record": shop("2.0.0", "", "'money'", "'money'\nrequired = true"),
			"item.color is required, but is empty in 2":        shop("2.0.0", field("color", "required = true")),
			"2 records share their values":                     shop("2.0.0", "", "lookup = true", "unique = true"),
			"while item.shelf_id refers to it":                 shop("2.0.0", migration("2.0.0", "op = 'drop'; model = 'shelf'")),
			"as name holds data":                               shop("2.0.0", migration("2.0.0", "op = 'rename'; model = 'item'; field = 'price'; to = 'name'")),
			"must be a whole number":                           shop("2.0.0", migration("2.0.0", "op = 'fill'; model = 'item'; field = 'price'; value = 'free'")),
			"a shelf that does not exist":                      shop("2.0.0", migration("2.0.0", "op = 'fill'; model = 'item'; field = 'shelf_id'; value = 'none'")),
			"field item.price is gone":                         shop("2.0.0", migration("1.0.0", "op = 'drop'; model = 'item'; field = 'price'"), `"price"`, `"cost"`),
		} {
			f.refuses(registry.Upgrade, text, words)
		}
		f.wantColumn("item", "price", "5 <nil>")
		f.wantColumn("item", "size", "L S")

		f.create("shelf", model.Record{"label": strings.Repeat("€", 900)})
		f.refuses(registry.Upgrade, shop("2.0.0", "", `"label"`, "\"label\"\nindex = true"), "over 2600 bytes in 1 record")
	})
}

func TestUpgradeAddsFreely(t *testing.T) {
	eachStore(t, func(f fixture) {
		f.stock()
		more := strings.Join([]string{
			field("color", "default = 'GRÜN'; required = true; lookup = true; personal_data = true"),
			field("sold", "kind = 'bool'; default = true"),
			field("caption", "computed = \"sold ? 'sold' : 'here'\""),
			field("twin_id", "kind = 'ref'; to = 'item'"),
			table("bin", shopGroups), field("label", "unique = true"),
		}, "\n")
		edits := []string{"'financial'", "'none'", "personal_data = true\nlookup = true", "index = true"}
		f.upgrades(shop("1.1.0", more, append(edits, "'L'", "'L', 'XL'")...), "Add the field item.color.", `Add the option "XL"`,
			"Create the model bin", "Work out item.caption for 2 records", "from financial to none", "no longer personal_data")
		f.wantColumn("item", "color__folded", "grün grün")
		f.wantColumn("item", "caption", "sold sold")

		f.upgrades(shop("1.2.0", more, append(edits, "kind = 'select'\noptions = ['S', 'L']", "")...), "from select to text")
		f.wantColumn("item", "size__folded", "l s")
	})
}

func TestPlanNamesWiderRights(t *testing.T) {
	const action = "[[model.action]]\nname = 'grow'\nfield = 'size'\nfrom = 'S'\nto = 'L'\n"
	eachStore(t, func(f fixture) {
		f.installs(shop("1.0.0", action+"approval = true"))
		f.upgrades(shop("1.1.0", action, "read_group = 'shop.user'", "read_group = 'shop.guest'"),
			"grow no longer needs approval", "Let shop.guest read item, in place of shop.user.")
	})
}

func TestDeclaredMigrations(t *testing.T) {
	eachStore(t, func(f fixture) {
		f.stock()
		more := strings.Join([]string{
			field("color", "required = true"),
			migration("3.0.0", "op = 'rename'; model = 'thing'; field = 'code'; to = 'serial'"),
			migration("2.0.0", "op = 'rename'; model = 'item'; to = 'thing'"),
			migration("2.0.0", "op = 'rename'; model = 'item'; field = 'name'; to = 'title'"),
			migration("2.0.0", "op = 'drop'; model = 'item'; field = 'price'"),
			migration("2.0.0", "op = 'drop'; model = 'shelf'"),
			migration("2.0.0", "op = 'drop'; model = 'item'; field = 'shelf_id'"),
			migration("2.0.0", "op = 'map_option'; model = 'item'; field = 'size'; from = 'L'; to = 'XL'"),
			migration("2.0.0", "op = 'fill'; model = 'item'; field = 'color'; value = 'Red'"),
		}, "\n")
		edits := []string{`"item"`, `"thing"`, `"name"`, `"title"`, `"code"`, `"serial"`, "'money'", "'date'", "'L'", "'XL'"}
		f.upgrades(shop("3.0.0", more, edits...), "Drop the field item.price, and lose its value in 1 record.", "Drop the model shelf, and lose 1 record.")
		f.create("thing", model.Record{"color": "Blue", "price": "2026-01-01"})

		f.upgrades(shop("3.0.1", more, edits...)) // no migration runs twice
		f.wantColumn("thing", "title__folded", "ärmel ärmel <nil>")
		f.wantColumn("thing", "serial", "I-001 I-002 I-003")
		f.wantColumn("thing", "size", "S XL <nil>")
		f.wantColumn("thing", "color__folded", "blue red red")
		f.wantColumn("thing", "price", "2026-01-01 <nil> <nil>")
	})
}

func TestFrozenRecordsKeepTheirComputedValues(t *testing.T) {
	bills := func(version string, factor int, more ...string) string {
		return module("shop", version,
			table("bill_line", ""), field("bill_id", "kind = 'ref'; to = 'bill'; parent = true"), field("n", "kind = 'number'"),
			field("amount", fmt.Sprintf("kind = 'number'; computed = 'n * %d'", factor)),
			table("bill", shopGroups+"; frozen = 'closed'"), field("closed", "kind = 'bool'; default = false"),
			field("total", "kind = 'number'; computed = 'sum(lines.map(l, l.amount))'"), strings.Join(more, "\n"))
	}
	eachStore(t, func(f fixture) {
		f.installs(bills("1.0.0", 1))
		f.create("bill", model.Record{}, model.Record{"n": int64(2)}, model.Record{"n": int64(3)})
		f.create("bill", model.Record{"closed": true}, model.Record{"n": int64(1)})
		f.refuses(registry.Upgrade, bills("1.1.0", 1<<62), "work out bill_line.amount: the record ")
		f.upgrades(bills("1.1.0", 10, field("twice", "kind = 'number'; computed = 'total * 2'")))
		f.wantColumn("bill_line", "amount", "1 20 30")
		f.wantColumn("bill", "total", "1 50")
		f.wantColumn("bill", "twice", "2 100")
	})
}

func TestBackfillReachesEveryBatch(t *testing.T) {
	eachStore(t, func(f fixture) {
		f.installs(shop("1.0.0", ""))
		f.must(f.write("item", func(w *record.Writer, m *model.Model) error {
			_, _, err := w.CreateMany(f.Context(), m, make([]record.Input, 1001), 0)
			return err
		}))
		f.upgrades(shop("1.1.0", field("stock", "kind = 'number'; default = 2")))
		f.wantColumn("item", "CAST(SUM(stock) AS BIGINT)", "2002")
	})
}

func TestKeptData(t *testing.T) {
	addon := module("addon", "1.0.0", needsShop,
		table("note", addonGroups), field("shelf_id", "kind = 'ref'; to = 'shelf'"),
		extension("shelf", "depth", "kind = 'number'; required = true; default = 30"))
	eachStore(t, func(f fixture) {
		f.installs(shop("1.0.0", ""))
		shelf := f.create("shelf", model.Record{})
		f.installs(addon, "Add the field shelf.depth.")
		f.create("note", model.Record{"shelf_id": shelf})
		f.create("shelf", model.Record{"depth": int64(45)})
		f.refuses(registry.Upgrade, shop("2.0.0", migration("2.0.0", "op = 'drop'; model = 'shelf'; field = 'depth'")), "only the module addon may")
		f.uninstalls("addon")

		f.create("shelf", model.Record{})
		err := f.write("shelf", func(w *record.Writer, m *model.Model) error { return w.Delete(f.Context(), m, shelf) })
		if _, ok := errors.AsType[*record.Refusal](err); !ok {
			f.Errorf("got %v; want a refusal to delete what kept data refers to", err)
		}
		const kept = "kept data of the module addon"
		f.refuses(registry.Install, module("other", "1.0.0", table("note", "read_group = 'other.user'; write_group = 'other.user'"), field("text", "")), kept)
		f.refuses(registry.Install, module("other", "1.0.0", needsShop, extension("shelf", "depth", "kind = 'number'")), kept)
		f.refuses(registry.Upgrade, shop("2.0.0", "", `"label"`, `"depth"`), kept)
		f.refuses(registry.Upgrade, shop("2.0.0", migration("2.0.0", "op = 'drop'; model = 'shelf'")), "the module addon keeps data")
		f.refuses(registry.Install, module("addon", "2.0.0", needsShop), "model note is gone", "shelf.depth is gone")

		f.installs(addon)
		f.wantColumn("shelf", "depth", "30 30 45")
		f.wantColumn("note", "shelf_id", shelf)
	})
}
