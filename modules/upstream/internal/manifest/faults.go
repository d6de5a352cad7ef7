package manifest

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// Faults collects what is wrong with a manifest, by line.
type Faults struct {
	*Manifest
	found []error
}

// Add blames a key such as "tool.0.name", or the table that lacks it.
func (f *Faults) Add(key, format string, args ...any) {
	for f.lines[key] == 0 && strings.Contains(key, ".") {
		key = key[:strings.LastIndex(key, ".")]
	}
	f.found = append(f.found, fmt.Errorf("%s:%d: %s", f.file, max(f.lines[key], 1), fmt.Sprintf(format, args...)))
}

// Err is nil if nothing was added.
func (f *Faults) Err() error { return errors.Join(f.found...) }

func (m *Manifest) decode(text string) error {
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(m)
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var faults []error
		for _, e := range strict.Errors {
			line, _ := e.Position()
			faults = append(faults, fmt.Errorf("%s:%d: unknown key %q; %s", m.file, line, e.Key()[len(e.Key())-1], shapeOf(e.Key())))
		}
		return errors.Join(faults...)
	}
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := e.Position()
		return fmt.Errorf("%s:%d: this value has the wrong form; %s", m.file, line, shapeOf(e.Key()))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", m.file, err)
	}
	m.lines = locate(text)
	return nil
}

func shapeOf(key toml.Key) string {
	switch table, _, _ := strings.Cut(strings.Join(key, "."), "."); table {
	case "module":
		return "[module] takes the texts id, version, provider, name and description, and the table dependencies"
	case "upstream":
		return `[upstream] takes the text url, a timeout such as "45s", and the table headers`
	case "group":
		return "[[group]] takes the texts name and description, and the list includes"
	case "tool":
		return "[[tool]] takes the texts name and group, and true or false for writes, approval and untrusted"
	}
	return "the tables are [module], [upstream], [[group]] and [[tool]]"
}

// locate has the line of each key of a valid document. What is inside an inline
// table or a list has none of its own.
func locate(text string) map[string]int {
	lines, counts := map[string]int{}, map[string]int{}
	table, line, offset := "", 1, 0
	var parser unstable.Parser
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		node := parser.Expression()
		var parts []string
		for key := node.Key(); key.Next(); {
			parts = append(parts, string(key.Node().Data))
			at := int(key.Node().Raw.Offset)
			line, offset = line+strings.Count(text[offset:at], "\n"), at
		}
		switch name := strings.Join(parts, "."); node.Kind {
		case unstable.KeyValue:
			lines[table+name] = line
		case unstable.ArrayTable:
			item := fmt.Sprint(name, ".", counts[name])
			counts[name]++
			table, lines[item] = item+".", line
		default:
			table, lines[name] = name+".", line
		}
	}
	return lines
}
