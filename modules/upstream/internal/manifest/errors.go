package manifest

import (
	"errors"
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

// Add blames a key such as "tool.0.name", or the table that lacks it. What
// follows the second dot is one name, as that of a header may hold dots.
func (c *Checker) Add(key, format string, args ...any) {
	at := c.root
	for _, part := range strings.SplitN(key, ".", 3) {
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
	switch table, _, _ := strings.Cut(strings.Join(key, "."), "."); table {
	case "module":
		return "[module] takes the texts id, version, provider, name and description, and the table dependencies"
	case "upstream":
		return `[upstream] takes the text url, a timeout such as "45s", and the table headers`
	case "group":
		return "[[group]] takes the texts name and description, and the list includes"
	case "tool":
		return "[[tool]] takes the texts name and group, true or false for writes, approval and untrusted, and the lists personal and personal_results"
	}
	return "the tables are [module], [upstream], [[group]] and [[tool]]"
}
