package manifest

import (
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A place is the line of a TOML value, with the places of its parts.
type place struct {
	line  int
	keys  map[string]*place
	items []*place
}

// key falls back to the line of the table, where a missing key belongs.
func (p *place) key(name string) *place {
	if found := p.keys[name]; found != nil {
		return found
	}
	return &place{line: p.line}
}

func (p *place) item(i int) *place {
	if i < len(p.items) {
		return p.items[i]
	}
	return &place{line: p.line}
}

// newlines has the offset of each line end of a document.
type newlines []uint32

// locate finds the places of a valid document. The decoder tells the line of
// only the first error, and none for a value that it accepts.
func locate(text []byte) *place {
	var ends newlines
	for i, b := range text {
		if b == '\n' {
			ends = append(ends, uint32(i))
		}
	}
	root := &place{line: 1}
	current := root
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		switch node := parser.Expression(); node.Kind {
		case unstable.Table:
			current, _ = ends.descend(root, node)
		case unstable.ArrayTable:
			array, line := ends.descend(root, node)
			current = &place{line: line}
			array.items = append(array.items, current)
		case unstable.KeyValue:
			ends.assign(current, node)
		}
	}
	return root
}

func (ends newlines) line(node *unstable.Node) int {
	before, _ := slices.BinarySearch(ends, node.Raw.Offset)
	return before + 1
}

// descend follows a dotted key. In an array of tables it takes the latest.
func (ends newlines) descend(from *place, node *unstable.Node) (to *place, line int) {
	to = from
	for parts := node.Key(); parts.Next(); {
		if to != from && len(to.items) > 0 {
			to = to.items[len(to.items)-1]
		}
		name := string(parts.Node().Data)
		line = ends.line(parts.Node())
		if to.keys == nil {
			to.keys = map[string]*place{}
		}
		if to.keys[name] == nil {
			to.keys[name] = &place{line: line}
		}
		to = to.keys[name]
	}
	return to, line
}

func (ends newlines) assign(table *place, keyValue *unstable.Node) {
	at, _ := ends.descend(table, keyValue)
	ends.fill(at, keyValue.Value())
}

func (ends newlines) fill(at *place, value *unstable.Node) {
	for children := value.Children(); children.Next(); {
		child := children.Node()
		if child.Kind == unstable.KeyValue {
			ends.assign(at, child)
			continue
		}
		item := &place{line: max(at.line, ends.line(child))}
		at.items = append(at.items, item)
		ends.fill(item, child)
	}
}
