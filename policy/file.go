package policy

import (
	"encoding/json"
	"sync"

	"github.com/gatehouse/gatehouse/policy/internal/policyfile"
)

// DefaultDatabase names the one database of a file without `databases:`.
const DefaultDatabase = policyfile.DefaultDatabase

// Database is one target database and its rules.
type Database struct {
	Name string
	// URL has its ${NAME} references expanded, so it may hold a password. It is
	// empty for the single shape, whose URL comes from the settings.
	URL string
	// Policy is the base, which has the profiles.
	Policy *Policy
}

// File is a loaded policy file.
type File struct {
	// Databases has at least one entry, in the order of the file.
	Databases []Database
	// Text is YAML that Parse turns into this File again, with ${NAME} left
	// unexpanded. It is what the store keeps.
	Text []byte
	// Hash identifies the rules. Comments, layout and key order don't change it.
	Hash string
}

// Default is the policy without a file: one database, every table readable.
func Default() *File { return newFile(policyfile.Default()) }

// Parse loads a policy file. getenv expands ${NAME} in a database's url. An
// error lists every fault, one a line, each starting with "line N:".
func Parse(text []byte, getenv func(string) string) (*File, error) {
	parsed, err := policyfile.Parse(text, getenv)
	if err != nil {
		return nil, err
	}
	return newFile(parsed), nil
}

// Merge returns the policy that results from posting text over f. In the
// single shape, table_access is required and each other omitted section keeps
// its value; a `databases:` list replaces the whole file. It refuses a change
// from one shape to the other.
func (f *File) Merge(text []byte, getenv func(string) string) (*File, error) {
	merged, err := policyfile.Merge(f.Text, text, getenv)
	if err != nil {
		return nil, err
	}
	return newFile(merged), nil
}

// Kept names the sections of f that stay in force if text, which must parse, is posted over it.
func (f *File) Kept(text []byte) []string { return policyfile.Kept(f.Text, text) }

// Redacted is the policy as JSON that a log may show. It lacks the URLs, and the
// sections without effect, where an anchor could hold one.
func (f *File) Redacted() (json.RawMessage, error) { return policyfile.Redact(f.Text) }

func newFile(parsed *policyfile.File) *File {
	file, large := &File{Text: parsed.Text, Hash: parsed.Hash}, new(sync.Mutex)
	for _, d := range parsed.Databases {
		base := &Policy{rules: d.Rules, attributes: attributesOf(d.Rules), large: large}
		for _, profile := range d.Profiles {
			base.profiles = append(base.profiles, &Policy{rules: profile.Rules, attributes: attributesOf(profile.Rules), profile: profile.Name, large: large})
		}
		file.Databases = append(file.Databases, Database{Name: d.Name, URL: d.URL, Policy: base})
	}
	return file
}
