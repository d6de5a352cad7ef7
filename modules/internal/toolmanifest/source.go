// Package toolmanifest has what the manifests of saved queries and of upstream servers share:
// the tables [module] and [[group]], and errors with their lines. It does no I/O.
package toolmanifest

import (
	"errors"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/gatehouse/gatehouse/gateway/tool/tomlfile"
)

// A Source is a manifest's file, and the line of each of its keys.
type Source struct {
	file string
	root *tomlfile.Position
}

// Decode refuses an unknown key. allowed says in words what the table of a wrong key takes.
func Decode(file, text string, manifest any, allowed func(toml.Key) string) (Source, error) {
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(manifest)
	if err == nil {
		return Source{file, tomlfile.Locate([]byte(text))}, nil
	}
	errs := tomlfile.Errors{File: file}
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, e := range strict.Errors {
			errs.Add(tomlfile.LineOf(&e), "unknown key %q; %s", e.Key()[len(e.Key())-1], allowed(e.Key()))
		}
	} else if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		errs.Add(tomlfile.LineOf(e), "this value has the wrong form; %s", allowed(e.Key()))
	} else {
		errs.Add(0, "%w", err)
	}
	return Source{}, errs.Err()
}

// Faults collects what is wrong with a manifest, by line.
type Faults struct {
	root *tomlfile.Position
	errs tomlfile.Errors
}

// Faults starts with none.
func (s Source) Faults() *Faults { return &Faults{s.root, tomlfile.Errors{File: s.file}} }

// Add blames a key such as "tool.0.name", or the table that lacks it. What follows
// "headers." is one name, as that of a header may hold dots.
func (f *Faults) Add(key, format string, args ...any) {
	path, header, hasHeader := strings.Cut(key, ".headers.")
	at := f.root
	for part := range strings.SplitSeq(path, ".") {
		if i, err := strconv.Atoi(part); err == nil {
			at = at.Item(i)
		} else {
			at = at.Key(part)
		}
	}
	if hasHeader {
		at = at.Key("headers").Key(header)
	}
	f.errs.Add(at.Line, format, args...)
}

// Err is nil if nothing was added.
func (f *Faults) Err() error { return f.errs.Err() }
