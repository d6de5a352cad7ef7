package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/manifest"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/store"
)

var errNoSQLSettings = errors.New("no SQL database is set up here (GATEHOUSE_SQL_URL, GATEHOUSE_POLICY_FILE)")

// Installer is the registry's host for modules of saved queries.
type Installer struct {
	// Provider has the policy in force. It is called only to check statements against a
	// database, and the Installer doesn't close what it returns.
	Provider func(context.Context) (*Provider, error)
}

// Bundled is empty.
func (Installer) Bundled() map[string]string { return nil }

// Defaults is empty.
func (Installer) Defaults() []string { return nil }

// Check finds the faults that take no database and no policy to see.
func (Installer) Check(file, text string, _ []store.InstalledModule) error {
	m, err := manifest.Parse(file, text)
	if err != nil {
		return err
	}
	return m.CheckStatements()
}

// Prefixes has the module's id.
func (Installer) Prefixes(text string) ([]string, error) {
	m, err := manifest.Parse("manifest", text)
	if err != nil {
		return nil, err
	}
	return []string{m.Module.ID}, nil
}

// Pin checks each statement against the policy in force and the database.
func (in Installer) Pin(ctx context.Context, file, text string) (string, error) {
	m, err := manifest.Parse(file, text)
	if err != nil {
		return "", err
	}
	pin, err := in.check(ctx, m, m.SQL.Database)
	if err != nil {
		return "", err
	}
	pinned, err := json.Marshal(pin)
	return string(pinned), err
}

// Recheck says why an installed module's statements would no longer pass, one cause to a line.
func (in Installer) Recheck(ctx context.Context, installed store.InstalledModule) error {
	m, err := readSavedModule(installed)
	if err == nil {
		_, err = in.check(ctx, m.Manifest, m.Database)
	}
	return err
}

func (in Installer) check(ctx context.Context, m *manifest.Manifest, database string) (savedPin, error) {
	p, err := in.Provider(ctx)
	if err != nil {
		return savedPin{}, err
	}
	a, err := p.refresh(ctx)
	if err != nil {
		return savedPin{}, err
	}
	db, err := a.place(database, m.SQL.Profile)
	if err == nil {
		return db.checkSaved(ctx, m)
	}
	c := m.Checker()
	switch {
	case a.file == nil:
		c.Add("module.provider", "saved queries are checked against their database, but %w: use the same SQL settings as the server", err)
	case a.database(database) == nil:
		c.Add("sql.database", "in %s, %w", p.origin(a.stored), err)
	default:
		c.Add("sql.profile", "in %s, %w", p.origin(a.stored), err)
	}
	return savedPin{}, c.Err()
}

// Apply has nothing to store. Its steps show each statement, on the lines after its sentence.
func (Installer) Apply(_ context.Context, _ *store.Tx, _ string, was, next store.InstalledModule, _ []store.InstalledModule) ([]string, error) {
	m, err := readSavedModule(next)
	if err != nil {
		return nil, err
	}
	var before []manifest.Tool
	steps := []string{"Run its statements " + m.where() + ". Callers need only a tool's group."}
	// If the old one is damaged, every tool is new.
	if old, err := readSavedModule(was); err == nil && was.Active {
		before = old.Tools
		if old.where() != m.where() {
			steps[0] += " Until now they ran " + old.where() + "."
		}
	}
	steps = append(steps, "Its statements were checked against "+m.Address+".")
	for _, g := range m.Groups {
		if len(g.Includes) > 0 {
			steps = append(steps, "Let "+g.Name+" include "+strings.Join(g.Includes, ", ")+".")
		}
	}
	for i, t := range m.Tools {
		verb := "Add"
		if old := slices.IndexFunc(before, func(old manifest.Tool) bool { return old.Name == t.Name }); old >= 0 {
			if verb = "Change"; reflect.DeepEqual(before[old], t) {
				verb = "Keep"
			}
			before = slices.Delete(before, old, old+1)
		}
		steps = append(steps, fmt.Sprintf("%s %s for %s. %s\n%s", verb, m.NameOf(t), t.Group, m.Statements[i].describe(t), m.Statements[i].listing(t)))
	}
	for _, t := range before {
		steps = append(steps, "Remove "+m.NameOf(t)+".")
	}
	return steps, nil
}

func (m savedModule) where() string {
	words := "under the base policy"
	if m.SQL.Profile != "" {
		words = "under the profile " + m.SQL.Profile
	}
	if m.Database != policy.DefaultDatabase {
		words = "on the database " + m.Database + ", " + words
	}
	return words
}

func (s checkedStatement) describe(t manifest.Tool) string {
	var does []string
	if len(s.Changes) > 0 {
		does = append(does, "writes "+strings.Join(s.Changes, ", "))
	} else if s.Writes {
		does = append(does, "counts as a write")
	}
	if len(s.Reads) > 0 {
		does = append(does, "reads "+strings.Join(s.Reads, ", "))
	} else if !s.Writes {
		does = append(does, "reads no table")
	}
	if t.Approval {
		does = append(does, "needs approval")
	}
	return strings.Join(append([]string{"It " + strings.Join(does, ", and ") + "."}, s.Rules...), " ")
}

// listing is the statement, after a comment on each parameter.
func (s checkedStatement) listing(t manifest.Tool) string {
	var lines []string
	for i, p := range t.Parameters {
		line := fmt.Sprintf("-- $%d %s: %s", i+1, p.Name, p.TypeName())
		if s.Types[i] != p.TypeName() {
			line += ", as " + s.Types[i]
		}
		if p.Attribute != "" {
			line += ", from the caller's attribute " + p.Attribute
		}
		lines = append(lines, line)
	}
	// Postgres ends a comment at a carriage return too, so the reader must see a line end there.
	statement := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimSpace(t.Statement))
	return strings.Join(append(lines, statement), "\n")
}
