// Package policyfile reads the YAML of a policy into plain rules, and reports
// every fault with its line. Package policy applies the rules to statements.
package policyfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/yamltree"
)

const maxFileBytes = 1 << 20

// DefaultDatabase names the one database of a file without `databases:`.
const DefaultDatabase = "__default__"

// Database is an entry of `databases:`, or the whole of a file without it.
type Database struct {
	// URL has its ${NAME} references expanded.
	Name, URL string
	Rules     Rules
	Profiles  []Profile
}

// File is a policy file that has no fault.
type File struct {
	Databases []Database
	Text      []byte
	Hash      string
}

// Default is the policy without a file: one database, every table readable.
func Default() *File {
	databases := []Database{{Name: DefaultDatabase, Rules: defaultRules()}}
	return &File{Databases: databases, Text: []byte("table_access: {default: read}\n"), Hash: hash(databases, nil)}
}

// Parse loads a policy file. getenv expands ${NAME} in a database's url. An
// error lists every fault, one a line, each starting with "line N:".
func Parse(text []byte, getenv func(string) string) (*File, error) {
	sections, err := readSections(text)
	if err != nil {
		return nil, err
	}
	d := decoder{getenv: getenv, urls: map[string]string{}}
	databases := d.file(sections)
	d.checkProfileNames(databases)
	if err := d.err(); err != nil {
		return nil, err
	}
	return &File{Databases: databases, Text: bytes.Clone(text), Hash: hash(databases, d.urls)}, nil
}

// Merge lays a posted text over the one in force, section by section. A
// `databases:` list replaces the whole file.
func Merge(inForce, text []byte, getenv func(string) string) (*File, error) {
	posted, err := Parse(text, getenv)
	if err != nil {
		return nil, err
	}
	current, err := readSections(inForce)
	if err != nil {
		return nil, fmt.Errorf("reading the policy in force: %w", err)
	}
	_, hasList := current.Get("databases")
	switch {
	case !hasList && !posted.isSingle():
		return nil, errors.New("line 1: the policy in force has no `databases` list; to add one, change the policy file and restart")
	case hasList && posted.isSingle():
		return nil, errors.New("line 1: the policy in force has a `databases` list, so the new one needs it too")
	case hasList:
		return posted, nil
	}
	sections, err := readSections(text)
	if err != nil {
		return nil, err
	}
	if access, _ := sections.Get("table_access"); access.Value == nil {
		return nil, errors.New("line 1: `table_access` is required, since leaving it out would make every table readable")
	}
	merged := sections.Over(current)
	if len(merged) == len(sections) {
		return posted, nil
	}
	// JSON is YAML in which no name can be mistaken for another type.
	text, err = json.MarshalIndent(yamltree.Node{Value: merged}.Plain(), "", "  ")
	if err != nil {
		return nil, fmt.Errorf("writing the merged policy: %w", err)
	}
	return Parse(text, getenv)
}

// Kept names the sections that Merge would take over from the text in force, bar those
// that change nothing. Both texts must be free of faults.
func Kept(inForce, text []byte) []string {
	current, _ := readSections(inForce)
	posted, _ := readSections(text)
	kept := []string{}
	if _, hasList := slices.Concat(current, posted).Get("databases"); hasList {
		return kept
	}
	hashOf := func(sections yamltree.Mapping) string { return hash(new(decoder).file(sections), nil) }
	for _, n := range without(current, "table_access") {
		if _, given := posted.Get(n.Key); !given && hashOf(yamltree.Mapping{n}) != hashOf(nil) {
			kept = append(kept, n.Key)
		}
	}
	slices.Sort(kept)
	return kept
}

// Redact gives a policy as JSON, without the URLs and without the sections that
// have no effect, where an anchor could hold one.
func Redact(text []byte) (json.RawMessage, error) {
	sections, err := readSections(text)
	if err != nil {
		return nil, err
	}
	return json.Marshal(loggable(sections))
}

func loggable(sections yamltree.Mapping) map[string]any {
	kept := map[string]any{}
	for _, n := range sections {
		items, isList := n.Value.(yamltree.List)
		switch {
		case n.Key == "url" || hasNoEffect(n.Key):
		case isList && (n.Key == "databases" || n.Key == "profiles"):
			list := make([]any, len(items))
			for i, item := range items {
				own, _ := item.Value.(yamltree.Mapping)
				list[i] = loggable(own)
			}
			kept[n.Key] = list
		default:
			kept[n.Key] = n.Plain()
		}
	}
	return kept
}

func (f *File) isSingle() bool { return f.Databases[0].Name == DefaultDatabase }

func readSections(text []byte) (yamltree.Mapping, error) {
	if len(text) > maxFileBytes {
		return nil, errors.New("line 1: the policy is longer than 1 MiB")
	}
	root, err := yamltree.Parse(text)
	if err != nil {
		return nil, err
	}
	sections, ok := root.Value.(yamltree.Mapping)
	if !ok && root.Value != nil {
		return nil, errors.New("line 1: a policy is a mapping of sections, such as `table_access:`")
	}
	return sections, nil
}

// hash covers each url as written, so it reveals nothing of the environment.
// It must stay the same from release to release. The store keeps it, and a
// file whose hash has changed replaces a posted policy.
func hash(databases []Database, urls map[string]string) string {
	sum := sha256.New()
	for _, database := range databases {
		// A hash's Write never fails.
		_, _ = fmt.Fprintf(sum, "%q %q %s", database.Name, urls[database.Name], database.Rules.canonical())
		for _, profile := range database.Profiles {
			_, _ = fmt.Fprintf(sum, "profile %q %s", profile.Name, profile.Rules.canonical())
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// canonical has a line for a later section only if that is in use. fmt prints a map in key order.
func (r Rules) canonical() string {
	text := fmt.Appendf(nil, "%s %q %v %d %v %q %v %v %q %q\n",
		r.DefaultLevel, r.Tables, r.Guardrails, r.Limits, r.Approvals, r.Untrusted, r.Masks, r.Functions, r.Tenant, r.Role)
	add := func(used bool, format string, values ...any) {
		if used {
			text = fmt.Appendf(text, format+"\n", values...)
		}
	}
	add(r.SearchPath != nil, "search_path %q", r.SearchPath)
	add(r.TrialsWait || r.UndoDays > 0, "trials_wait %t undo %d", r.TrialsWait, r.UndoDays)
	for _, key := range slices.Sorted(maps.Keys(r.RowFilters)) {
		add(true, "row_filter %q %q", key, r.RowFilters[key].Text)
	}
	add(r.Claims.Passed(), "claims %q", r.Claims.Spelled())
	add(r.Budgets != Budgets{}, "budgets %d", r.Budgets)
	add(len(r.SecretTables) > 0, "secret_tables %q", r.SecretTables)
	add(r.DropsDefaultDeny, "drops_default_deny")
	add(r.Diagnostics, "diagnostics")
	add(len(r.Reviewed) > 0, "reviewed %q", r.Reviewed)
	add(r.WithholdsUnreviewed, "withholds_unreviewed")
	add(r.Notes.Count() > 0, "notes %q", r.Notes)
	return string(text)
}
