package tomlfile

import (
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A Position is the line of a TOML value, with the positions of its parts.
type Position struct {
	Line  int
	keys  map[string]*Position
	items []*Position
}

// Key falls back to the line of the table, where a missing key belongs.
func (p *Position) Key(name string) *Position {
	if found := p.keys[name]; found != nil {
		return found
	}
	return &Position{Line: p.Line}
}

// Item falls back to the line of the list.
func (p *Position) Item(i int) *Position {
	if i >= 0 && i < len(p.items) {
		return p.items[i]
	}
	return &Position{Line: p.Line}
}

// lineEnds has the offset of each line end of a document.
type lineEnds []uint32

// Locate finds the positions of a valid document. The decoder tells the line of
// only the first error, and none for a value that it accepts.
func Locate(text []byte) *Position {
	var ends lineEnds
	for i, b := range text {
		if b == '\n' {
			ends = append(ends, uint32(i))
		}
	}
	root := &Position{Line: 1}
	current := root
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		switch node := parser.Expression(); node.Kind {
		case unstable.Table:
			current, _ = ends.descend(root, node)
		case unstable.ArrayTable:
			array, line := ends.descend(root, node)
			current = &Position{Line: line}
			array.items = append(array.items, current)
		case unstable.KeyValue:
			ends.assign(current, node)
		}
	}
	return root
}

func (ends lineEnds) line(node *unstable.Node) int {
	before, _ := slices.BinarySearch(ends, node.Raw.Offset)
	return before + 1
}

// descend follows a dotted key. In an array of tables it takes the latest.
func (ends lineEnds) descend(from *Position, node *unstable.Node) (to *Position, line int) {
	to = from
	for parts := node.Key(); parts.Next(); {
		if to != from && len(to.items) > 0 {
			to = to.items[len(to.items)-1]
		}
		name := string(parts.Node().Data)
		line = ends.line(parts.Node())
		if to.keys == nil {
			to.keys = map[string]*Position{}
		}
		if to.keys[name] == nil {
			to.keys[name] = &Position{Line: line}
		}
		to = to.keys[name]
	}
	return to, line
}

func (ends lineEnds) assign(table *Position, keyValue *unstable.Node) {
	at, _ := ends.descend(table, keyValue)
	ends.fill(at, keyValue.Value())
}

func (ends lineEnds) fill(at *Position, value *unstable.Node) {
	for children := value.Children(); children.Next(); {
		child := children.Node()
		if child.Kind == unstable.KeyValue {
			ends.assign(at, child)
			continue
		}
		item := &Position{Line: max(at.Line, ends.line(child))}
		at.items = append(at.items, item)
		ends.fill(item, child)
	}
}
