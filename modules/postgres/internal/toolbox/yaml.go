package toolbox

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Toolbox fills in ${NAME} and ${NAME:default} before it parses a file. Here each becomes its
// name between two private characters, which YAML takes anywhere. A default may be a password.
const placeholderStart, placeholderEnd = "\ue000", "\ue001"

var (
	placeholder    = regexp.MustCompile(`\$\{(\w+)(:[^}\n]*)?\}`)
	documentStart  = regexp.MustCompile(`^---(\s|$)`)
	directive      = regexp.MustCompile(`^%(YAML|TAG)\s`)
	blankOrComment = regexp.MustCompile(`^\s*(#|$)`)
	exponentForm   = regexp.MustCompile(`^[-+]?(\.\d+|\d+(\.\d*)?)[eE][-+]?\d+$`)
)

// readable writes the placeholders of a text as ${NAME}.
func readable(text string) string {
	return strings.NewReplacer(placeholderStart, "${", placeholderEnd, "}").Replace(text)
}

// A node is a YAML value with its aliases and merges resolved. A nil one is null, or absent.
type node struct {
	line int

	// A scalar has a value, and the text that it was written as.
	value any
	text  string

	items []*node

	keys   []string
	fields map[string]*node
}

func (n *node) field(key string) *node {
	if n == nil {
		return nil
	}
	return n.fields[key]
}

// String is empty for all but a scalar.
func (n *node) String() string {
	if n == nil {
		return ""
	}
	return n.text
}

func (n *node) list() []*node {
	if n == nil {
		return nil
	}
	return n.items
}

// isSet is false for null, and for an empty text, list or map.
func (n *node) isSet() bool { return n != nil && (n.text != "" || len(n.items)+len(n.keys) > 0) }

// otherKeys has those that are set, bar the known ones.
func (n *node) otherKeys(known string) []string {
	if n == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.keys), func(key string) bool { return !n.fields[key].isSet() || slices.Contains(strings.Fields(known), key) })
}

// readDocuments quotes nothing of the file in an error, as it holds passwords.
func readDocuments(file string, raw []byte) (documents []*node, err error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	text := placeholder.ReplaceAllString(strings.ReplaceAll(string(decoded), "\r\n", "\n"), placeholderStart+"${1}"+placeholderEnd)

	// The parser stops at an empty document, so it gets one at a time.
	lines, r := strings.SplitAfter(text, "\n"), &resolver{file: file, anchors: map[string]*node{}}
	for end := 1; end <= len(lines); end++ {
		if end < len(lines) && !documentStart.MatchString(lines[end]) {
			continue
		}
		if end < len(lines) {
			dropDirectives(lines[r.offset:end])
		}
		parsed, err := parser.ParseBytes([]byte(strings.Join(lines[r.offset:end], "")), 0)
		if err != nil {
			line := 1
			if e, ok := errors.AsType[yaml.Error](err); ok && e.GetToken() != nil {
				line = e.GetToken().Position.Line
			}
			return nil, fmt.Errorf("%s:%d: this is not valid YAML; check its indentation and quotes, and that no key is repeated", file, r.offset+line)
		}
		for _, document := range parsed.Docs {
			if root := r.resolve(document.Body); root != nil {
				documents = append(documents, root)
			}
		}
		r.offset = end
	}
	return documents, r.err
}

// dropDirectives blanks those at the end of some lines, which belong to the document that follows.
func dropDirectives(lines []string) {
	for i, line := range slices.Backward(lines) {
		if directive.MatchString(line) {
			lines[i] = "\n"
		} else if !blankOrComment.MatchString(line) {
			return
		}
	}
}

type resolver struct {
	file    string
	anchors map[string]*node
	// offset counts the lines before the document.
	offset int
	err    error
}

func (r *resolver) resolve(from ast.Node) *node {
	if from == nil || from.GetToken() == nil {
		return nil
	}
	n := &node{line: r.offset + from.GetToken().Position.Line}
	switch from := from.(type) {
	case *ast.AnchorNode:
		n = r.resolve(from.Value)
		r.anchors[from.Name.GetToken().Value] = n
	case *ast.AliasNode:
		anchored, known := r.anchors[from.Value.GetToken().Value]
		if !known && r.err == nil {
			r.err = fmt.Errorf("%s:%d: no anchor comes before this alias; quote a text that starts with *", r.file, n.line)
		}
		return anchored
	case *ast.TagNode:
		if n = r.resolve(from.Value); n != nil && from.Start.Value == "!!str" {
			n = &node{line: n.line, value: n.text, text: n.text}
		}
	case *ast.SequenceNode:
		n.items = make([]*node, len(from.Values))
		for i, item := range from.Values {
			n.items[i] = r.resolve(item)
		}
	case ast.MapNode:
		r.fill(n, from)
	case *ast.LiteralNode:
		n.value, n.text = from.Value.Value, from.Value.Value
	case *ast.NullNode:
		return nil
	case ast.ScalarNode:
		n.value, n.text = from.GetValue(), from.GetToken().Value
		// The parser takes 1e3 for a text, as it has no point.
		if from.GetToken().Type == token.StringType && exponentForm.MatchString(n.text) {
			if number, err := strconv.ParseFloat(n.text, 64); err == nil {
				n.value = number
			}
		}
	default:
		return nil
	}
	return n
}

// fill lets a map's own keys win over merged ones, wherever they stand.
func (r *resolver) fill(n *node, from ast.MapNode) {
	n.fields = map[string]*node{}
	add := func(key string, value *node) {
		if _, taken := n.fields[key]; !taken {
			n.keys, n.fields[key] = append(n.keys, key), value
		}
	}
	var merged []*node
	for entries := from.MapRange(); entries.Next(); {
		if value := r.resolve(entries.Value()); entries.Key().IsMergeKey() {
			merged = append(append(merged, value), value.list()...)
		} else {
			add(r.resolve(entries.Key()).String(), value)
		}
	}
	for _, other := range merged {
		if other != nil {
			for _, key := range other.keys {
				add(key, other.fields[key])
			}
		}
	}
}
