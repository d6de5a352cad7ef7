package manifest_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/modules/business/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

func TestTheGuidesDocument(t *testing.T) {
	var text string
	guides := read(t, "../../../../docs/modules.md").Text + read(t, "../../../../docs/documents.md").Text
	for _, block := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(guides, -1) {
		text += block[1]
	}
	set := load(t, withPacks(manifest.File{Text: text}))
	if d := set.Model("rental").Document(); len(d.Columns) != 3 || d.Columns[1].Label != "Days" || d.Sender[0].Single != set.Model("own_company") {
		t.Errorf("rental: %+v", d)
	}
	if facts := set.Model("invoice").Document().Facts; !slices.ContainsFunc(facts, func(i model.Item) bool { return i.Label == "Rented" }) {
		t.Errorf("invoice: %+v", facts)
	}
}

func TestAnAddedActionCannotHideADocument(t *testing.T) {
	_, err := manifest.Load(withPacks(manifest.File{Text: `
		module = { id = "shop", version = "1.0.0", dependencies = { invoicing = "*" } }
		extend = [{ model = "invoice", action = [{ name = "pdf", set = { customer_note = "'printed'" } }] }]`}))
	if err == nil || !strings.Contains(err.Error(), "the tool for the document of `invoice`") {
		t.Errorf("got %v", err)
	}
}
