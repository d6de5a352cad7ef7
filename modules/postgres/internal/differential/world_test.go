package differential

import (
	"testing"

	"github.com/goccy/go-yaml"
)

type variant struct{ masks, searchPath, filters bool }

func eachVariant(t *testing.T, test func(*testing.T, variant)) {
	variants := map[string]variant{
		"plain": {}, "path": {searchPath: true}, "masks": {masks: true}, "masks+path": {masks: true, searchPath: true},
	}
	for _, name := range sortedKeys(variants) {
		t.Run(name, func(t *testing.T) { test(t, variants[name]) })
	}
}

// A world is a gateway, its database, and the twins that say what to expect.
type world struct {
	t      *testing.T
	server *server
	tally  *tally
	audit  auditReader

	// Without masks, masked is clear.
	served, clear, masked *database
	// filtered says that the gateway has row filters, and the twins row security.
	filtered bool
	columns  map[string]maskedColumn

	// rows is the script that fills the tables again after a write.
	rows string

	// hidden finds the values of masked and denied columns in a text, and
	// untrusted those of untrusted columns.
	hidden, untrusted finder
}

// newWorld serves a loaded database. It calls prepare for the masked twin,
// before that gets its masked values.
func newWorld(served *database, path, policy string, counts *tally, prepare func(*database)) *world {
	t := served.t
	w := &world{
		t: t, tally: counts, served: served, columns: map[string]maskedColumn{},
		audit:  auditReader{cursor: "0", comparisons: map[string]*comparison{}},
		hidden: findNothing, untrusted: findNothing,
	}
	var sections map[string]any
	must(t, yaml.Unmarshal([]byte(policy), &sections))
	sections["limits"] = map[string]int{"max_rows": 100_000, "max_bytes": 16 << 20}
	masks, _ := sections["column_masks"].(map[string]any)
	if len(masks) > 0 {
		w.addSamples(masks)
		w.masked = served.twin(path)
	} else {
		delete(sections, "column_masks")
	}
	w.clear = served.twin(path)
	w.server = newServer(t, served.url, toJSON(sections))
	if w.masked == nil {
		w.masked = w.clear
	} else {
		prepare(w.masked)
		w.maskTwin()
	}
	return w
}

func (w *world) hasMasks() bool { return w.masked != w.clear }
