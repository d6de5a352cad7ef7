// Package yamltree reads YAML into a plain tree that keeps line numbers, with
// aliases and merge keys resolved, so that its user can report every fault.
package yamltree

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

// maxNodes bounds the tree with its aliases expanded.
const maxNodes = 500_000

// Node is a value, with its key if it is in a mapping.
type Node struct {
	Key  string
	Line int
	// Value is nil, a bool, a string, a number, a Mapping or a List.
	Value any
}

// Mapping holds entries with distinct keys.
type Mapping []Node

// List holds the items of a sequence.
type List []Node

// Get finds an entry.
func (m Mapping) Get(key string) (Node, bool) {
	if i := slices.IndexFunc(m, func(n Node) bool { return n.Key == key }); i >= 0 {
		return m[i], true
	}
	return Node{}, false
}

// Over returns m followed by the entries of base whose keys m lacks.
func (m Mapping) Over(base Mapping) Mapping {
	keys := make(map[string]bool, len(m))
	for _, entry := range m {
		keys[entry.Key] = true
	}
	return slices.Concat(m, slices.DeleteFunc(slices.Clone(base), func(n Node) bool { return keys[n.Key] }))
}

// Plain returns the value as maps and slices, for encoding.
func (n Node) Plain() any {
	switch value := n.Value.(type) {
	case Mapping:
		plain := make(map[string]any, len(value))
		for _, entry := range value {
			plain[entry.Key] = entry.Plain()
		}
		return plain
	case List:
		plain := make([]any, len(value))
		for i, item := range value {
			plain[i] = item.Plain()
		}
		return plain
	}
	return n.Value
}

// Parse reads one document. An error starts with "line N:", and quotes no
// lines of the text, which may hold a password.
func Parse(text []byte) (Node, error) {
	file, err := parser.ParseBytes([]byte(strings.TrimPrefix(string(text), "\uFEFF")), 0)
	var fault yaml.Error
	if errors.As(err, &fault) && fault.GetToken() != nil {
		return Node{}, fmt.Errorf("line %d: %s", fault.GetToken().Position.Line, fault.GetMessage())
	} else if err != nil {
		return Node{}, fmt.Errorf("line 1: %w", err)
	}
	b := builder{anchors: map[string]anchor{}}
	root := Node{Line: 1}
	for _, document := range file.Docs {
		if _, isDirective := document.Body.(*ast.DirectiveNode); isDirective || document.Body == nil {
			continue
		}
		if root.Value != nil {
			b.fail(document.Body, "a second YAML document starts here; keep everything in one")
		}
		root.Value = b.value(document.Body)
	}
	return root, b.err
}

type anchor struct {
	value any
	nodes int
}

type builder struct {
	anchors map[string]anchor
	nodes   int
	err     error
}

func line(node ast.Node) int { return node.GetToken().Position.Line }

func (b *builder) fail(node ast.Node, message string) {
	if b.err == nil {
		b.err = fmt.Errorf("line %d: %s", line(node), message)
	}
}

func (b *builder) value(node ast.Node) any {
	if node == nil || b.err != nil {
		return nil
	}
	if b.nodes++; b.nodes > maxNodes {
		b.fail(node, "the document is too large once its aliases are expanded")
	}
	switch n := node.(type) {
	case *ast.MappingNode:
		return b.mapping(n.Values)
	case *ast.MappingValueNode:
		return b.mapping([]*ast.MappingValueNode{n})
	case *ast.SequenceNode:
		list := make(List, len(n.Values))
		for i, item := range n.Values {
			list[i] = Node{Line: line(item), Value: b.value(item)}
		}
		return list
	case *ast.AnchorNode:
		before := b.nodes
		value := b.value(n.Value)
		b.anchors[n.Name.GetToken().Value] = anchor{value, b.nodes - before}
		return value
	case *ast.AliasNode:
		target, ok := b.anchors[n.Value.GetToken().Value]
		if !ok {
			b.fail(n, "this alias has no anchor before it")
		}
		b.nodes += target.nodes
		return target.value
	case *ast.LiteralNode:
		return n.Value.Value
	case *ast.NullNode, *ast.BoolNode, *ast.StringNode, *ast.IntegerNode, *ast.FloatNode:
		return n.(ast.ScalarNode).GetValue()
	}
	b.fail(node, "this YAML construct is not supported; write a plain value")
	return nil
}

func (b *builder) mapping(pairs []*ast.MappingValueNode) Mapping {
	var own, merged Mapping
	seen := make(map[string]bool, len(pairs))
	for _, pair := range pairs {
		value := b.value(pair.Value)
		switch pair.Key.(type) {
		case *ast.MergeKeyNode:
			base, ok := value.(Mapping)
			if !ok {
				b.fail(pair.Key, "`<<` takes one mapping")
			}
			merged = merged.Over(base)
		case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.NullNode:
			key := pair.Key.GetToken().Value
			if seen[key] {
				b.fail(pair.Key, "the key `"+key+"` is repeated")
			}
			seen[key] = true
			own = append(own, Node{Key: key, Line: line(pair.Key), Value: value})
		default:
			b.fail(pair.Key, "a key must be a plain name")
		}
	}
	return own.Over(merged)
}
