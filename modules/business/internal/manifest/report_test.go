package manifest_test

import (
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/modules/business/internal/manifest"
)

func TestAReportIsCheckedAtInstall(t *testing.T) {
	module := func(id, rest string) manifest.File {
		return manifest.File{Name: id + ".toml", Text: "[module]\nid = '" + id + "'\nversion = '1.0.0'\n" + rest}
	}
	shops := module("shops", `[[model]]
name = "shop"
read_group = "shops.user"
write_group = "shops.user"
field = [{ name = "city", class = "none" }, { name = "rent_minor", class = "none", kind = "money" }]`)
	sales := module("sales", `dependencies = { shops = "^1" }
[[model]]
name = "sale"
read_group = "sales.user"
write_group = "sales.user"
field = [
  { name = "shop_id", class = "none", kind = "ref", to = "shop" },
  { name = "currency", class = "none" },
  { name = "total_minor", class = "none", kind = "money" },
  { name = "weight", class = "none", kind = "decimal", group = "sales.manager" },
  { name = "pin", class = "secret" },
]`)
	const head = "[[report]]\nmodel = 'sale'\nname = 'best'\n"
	for search, want := range map[string]string{
		`{ aggregate = {}, filter = [{ any_of = [{ field = "weight", op = "gt", value = 1.5 }] }] }`: "",

		`{ limit = 5 }`:                                         "`aggregate` is required",
		`{ aggregate = {}, limit = 0 }`:                         "from 1 to 1000",
		`{ aggregate = { groupby = [] } }`:                      `unknown key "groupby"`,
		`{ aggregate = { group_by = ["colour"] } }`:             "no field of sale",
		`{ aggregate = { group_by = [7] } }`:                    "is required",
		`{ aggregate = { group_by = ["pin"] } }`:                "withheld",
		`{ aggregate = { group_by = ["shop_id.city"] } }`:       "add that to `dependencies`",
		`{ aggregate = {}, order = [{ field = "sum_total" }] }`: "or a measure: count",

		`{ aggregate = { group_by = [{ field = "created_at", bucket = "hour" }] } }`:      "one of day, week",
		`{ aggregate = { measures = [{ op = "total", field = "weight" }] } }`:             "takes the ops",
		`{ aggregate = {}, filter = [{ field = "currency", op = "like", value = "E" }] }`: "must be one of eq",
		`{ aggregate = {}, filter = [{ field = "weight", op = "gt", value = nan }] }`:     "a call can't have",

		`{ aggregate = { measures = [{ op = "sum", field = "total_minor" }, { op = "sum", field = "shop_id.rent_minor" }] } }`: "currencies may differ",

		"{ aggregate = {} }\n" + head + "search = { aggregate = {} }": "already has a report",
	} {
		set, err := manifest.Load([]manifest.File{shops, sales, module("views", "dependencies = { sales = '^1' }\n"+head+"search = "+search)})
		switch {
		case want == "" && (err != nil || set.Model("sale").Reports[0].Label() != "Best"):
			t.Errorf("%s: %v", search, err)
		case want != "" && (err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "views.toml:")):
			t.Errorf("%s: got %v, want %q", search, err, want)
		}
	}
}
