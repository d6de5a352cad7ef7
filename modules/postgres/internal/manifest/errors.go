package manifest

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/gatehouse/gatehouse/gateway/tool/tomlfile"
)

// A Checker collects what is wrong with a manifest, by line.
type Checker struct {
	*Manifest
	errs tomlfile.Errors
}

// Checker starts with no errors.
func (m *Manifest) Checker() *Checker {
	return &Checker{Manifest: m, errs: tomlfile.Errors{File: m.file}}
}

// Add blames a key such as "tool.0.parameter.1.type", or the table that lacks it.
func (c *Checker) Add(key, format string, args ...any) {
	at := c.root
	for part := range strings.SplitSeq(key, ".") {
		if i, err := strconv.Atoi(part); err == nil {
			at = at.Item(i)
		} else {
			at = at.Key(part)
		}
	}
	c.errs.Add(at.Line, format, args...)
}

// Err is nil if nothing was added.
func (c *Checker) Err() error { return c.errs.Err() }

func (m *Manifest) decode(text string) error {
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(m)
	if err == nil {
		m.root = tomlfile.Locate([]byte(text))
		return nil
	}
	errs := tomlfile.Errors{File: m.file}
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, e := range strict.Errors {
			errs.Add(tomlfile.LineOf(&e), "unknown key %q; %s", e.Key()[len(e.Key())-1], allowedKeys(e.Key()))
		}
	} else if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		errs.Add(tomlfile.LineOf(e), "this value has the wrong form; %s", allowedKeys(e.Key()))
	} else {
		errs.Add(0, "%w", err)
	}
	return errs.Err()
}

func allowedKeys(key toml.Key) string {
	const parameter = "[[tool.parameter]] takes the texts name, type, description, pattern and attribute, true or false for list and optional, " +
		"the list enum, the numbers min, max, max_length and max_items, and default"
	switch table, _, _ := strings.Cut(strings.Join(key, "."), "."); {
	case table == "module":
		return "[module] takes the texts id, version, provider, name and description, and the table dependencies; profile and database go in [sql]"
	case table == "sql":
		return "[sql] takes the texts profile and database"
	case table == "group":
		return "[[group]] takes the texts name and description, and the list includes"
	case table == "tool" && slices.Contains(key, "parameter"):
		return parameter
	case table == "tool":
		// The decoder doesn't tell a key in an inline parameter from one of its tool.
		return "[[tool]] takes the texts name, description, group and statement, and true or false for approval; " + parameter
	}
	return "the tables are [module], [sql], [[group]], [[tool]] and [[tool.parameter]]"
}
