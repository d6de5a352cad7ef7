package schema_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// An edit is what one version does to the field in a slot. A drop declares
// the field anew, so that it is empty.
type edit struct {
	Slot  int
	Op    string
	Flags string
}

func TestOnlyADropLosesAValue(t *testing.T) {
	edits := rapid.Custom(func(t *rapid.T) edit {
		return edit{
			rapid.IntRange(0, 2).Draw(t, "slot"),
			rapid.SampledFrom([]string{"keep", "rename", "rename model", "drop"}).Draw(t, "op"),
			rapid.SampledFrom([]string{"", "index = true", "unique = true", "personal_data = true; lookup = true"}).Draw(t, "flags"),
		}
	})
	eachStore(t, func(f fixture) {
		name, fields, flags := "item", []string{"a", "b", "c"}, make([]string, 3)
		var history []string
		text := func(version string) string {
			parts := []string{table(name, shopGroups)}
			for i := range fields {
				parts = append(parts, field(fields[i], flags[i]))
			}
			return module("shop", version, slices.Concat(parts, history)...)
		}
		f.installs(text("1.0.0"))
		f.create(name, model.Record{"a": "Ä", "b": "Ö", "c": "Ü"})
		want := []string{"Ä", "Ö", "Ü"}

		for i := range 30 {
			e, version := edits.Example(i), fmt.Sprintf("1.%d.0", i+1)
			subject := fmt.Sprintf("model = %q; field = %q", name, fields[e.Slot])
			switch flags[e.Slot] = e.Flags; {
			case e.Op == "rename":
				fields[e.Slot] = fmt.Sprint("field", i)
				history = append(history, migration(version, fmt.Sprintf("op = 'rename'; %s; to = %q", subject, fields[e.Slot])))
			case e.Op == "rename model":
				history = append(history, migration(version, fmt.Sprintf("op = 'rename'; model = %q; to = 'item%d'", name, i)))
				name = fmt.Sprint("item", i)
			case e.Op == "drop" && e.Slot > 0:
				history, want[e.Slot] = append(history, migration(version, "op = 'drop'; "+subject)), "<nil>"
			}
			if i%3 == 1 {
				continue // the next upgrade skips this version
			}
			f.upgrades(text(version))
			for slot, column := range fields {
				f.wantColumn(name, column, want[slot])
				f.wantColumn(name, column+"__folded", strings.ToLower(want[slot]))
			}
		}
	})
}
