package roundtrip

import (
	"fmt"
	"strings"

	"pgregory.net/rapid"
)

// A story is all that is drawn for one schema.
type story struct {
	*schema
	keepsUndo bool
	episodes  []episode
}

// An episode is writes, which are then undone newest first.
type episode struct {
	calls []call
	// meanwhile comes while the first call waits, and later before the first undo.
	meanwhile, later []statement
	// previewsUndo has each undo previewed first.
	previewsUndo bool
}

type call struct {
	write
	held bool
}

const episodes = 3

func stories(hasMerge bool) *rapid.Generator[story] {
	return rapid.Custom(func(t *rapid.T) story {
		d := dice{t}
		s := story{schema: drawSchema(d), keepsUndo: !d.oneIn(8)}
		w := &writer{schema: s.schema, hasMerge: hasMerge}
		for range episodes {
			e, near := episode{previewsUndo: d.oneIn(4)}, pick(d, s.tables...)
			for len(e.calls) == 0 || len(e.calls) < 3 && d.oneIn(3) {
				e.calls = append(e.calls, call{w.drawWrite(pick(d, near, near, pick(d, s.tables...))), !s.keepsUndo || !d.oneIn(3)})
			}
			if first := e.calls[0]; first.held && !d.oneIn(3) {
				e.meanwhile = w.drawWork(first.table)
			}
			if d.oneIn(3) {
				e.later = w.drawWork(e.calls[len(e.calls)-1].table)
			}
			s.episodes = append(s.episodes, e)
		}
		return s
	})
}

// GoString is what rapid shows of a failure. The statements are logged as they run.
func (s story) GoString() string {
	return fmt.Sprintf("undo: %v\n%s;", s.keepsUndo, strings.Join(s.script, ";\n"))
}
