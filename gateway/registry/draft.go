package registry

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/store"
)

// A draft works out a change from one reading of the store, and writes nothing.
type draft struct {
	hosts   map[string]Host
	before  []store.InstalledModule
	after   map[string]store.InstalledModule
	changes []moduleChange
}

// A moduleChange replaces one module's row.
type moduleChange struct {
	file      string
	was, next store.InstalledModule

	// others are the provider's other active modules at that point.
	others []store.InstalledModule
}

func (r *Registry) draft(ctx context.Context) (*draft, error) {
	rows, err := store.Modules(ctx, r.store)
	d := &draft{hosts: r.hosts, before: rows, after: map[string]store.InstalledModule{}}
	for _, row := range rows {
		d.after[row.ID] = row
	}
	return d, err
}

func (d *draft) installed(id string) store.InstalledModule {
	if i := slices.IndexFunc(d.before, func(row store.InstalledModule) bool { return row.ID == id }); i >= 0 {
		return d.before[i]
	}
	return store.InstalledModule{}
}

func (d *draft) bundled(id string) string {
	for _, host := range d.hosts {
		if text, ok := host.Bundled()[id]; ok {
			return text
		}
	}
	return ""
}

// find takes a name to mean the stored manifest, unless a newer one is bundled.
func (d *draft) find(source Source) (manifest, error) {
	if source.Text != "" {
		return parse(source.Name, source.Text)
	}
	file := source.Name + ".toml"
	row, known := d.after[source.Name]
	if text := d.bundled(source.Name); text != "" {
		if m, err := parse(file, text); err != nil || !known || row.Provider == m.Provider && older(row.Version, m.Version) {
			return m, err
		}
	}
	if !known {
		return manifest{}, unknown(source.Name)
	}
	return parse(file, row.Manifest)
}

func unknown(id string) error {
	return fmt.Errorf("there is no module %q: see `gatehouse module list`", id)
}

func (d *draft) install(source Source) error {
	m, err := d.find(source)
	if err != nil {
		return err
	}
	row := d.after[m.ID]
	switch {
	case !row.Active || row.Provider != m.Provider:
		return d.add(m)
	case source.Text == "" || source.Text == row.Manifest:
		return nil
	}
	return fmt.Errorf("%s %s is installed from another manifest: upgrade it to use this one", m.ID, row.Version)
}

func (d *draft) upgrade(source Source) error {
	m, err := d.find(source)
	if err != nil {
		return err
	}
	if err := d.add(m); err != nil {
		return err
	}
	if !d.installed(m.ID).Active {
		return fmt.Errorf("%s is not installed: install it instead", m.ID)
	}
	return nil
}

func (d *draft) uninstall(id string) error {
	row, known := d.after[id]
	if !known && d.bundled(id) == "" {
		return unknown(id)
	}
	if !row.Active {
		return nil
	}
	dependents, err := d.dependents(id)
	if err != nil {
		return err
	}
	if len(dependents) > 0 {
		return fmt.Errorf("%s is needed by %s: uninstall what depends on it first", id, strings.Join(slices.Sorted(maps.Keys(dependents)), ", "))
	}
	next := row
	next.Active = false
	d.changes = append(d.changes, moduleChange{was: row, next: next})
	return nil
}

// add drafts m, after the bundled modules that it lacks or needs newer. waiting has the
// modules for whose sake it is added.
func (d *draft) add(m manifest, waiting ...string) error {
	host, ok := d.hosts[m.Provider]
	if !ok {
		return fmt.Errorf("%s: the provider %q is unknown: use one of %s", m.file, m.Provider, strings.Join(slices.Sorted(maps.Keys(d.hosts)), ", "))
	}
	waiting = append(waiting, m.ID)
	for _, id := range slices.Sorted(maps.Keys(m.Dependencies)) {
		if row := d.after[id]; row.Active && satisfies(row.Version, m.Dependencies[id]) || d.bundled(id) == "" || slices.Contains(waiting, id) {
			continue
		}
		needed, err := d.find(Source{Name: id})
		if err == nil && (!d.after[id].Active || satisfies(needed.Version, m.Dependencies[id])) {
			err = d.add(needed, waiting...)
		}
		if err != nil {
			return err
		}
	}
	if err := d.checkAgainstStored(m); err != nil {
		return err
	}
	var others []store.InstalledModule
	for _, id := range slices.Sorted(maps.Keys(d.after)) {
		if row := d.after[id]; row.Active && row.Provider == m.Provider && id != m.ID {
			others = append(others, row)
		}
	}
	// The host goes first, as its errors give the line.
	if err := host.Check(m.file, m.text, others); err != nil {
		return err
	}
	if err := cmp.Or(d.checkDependencies(m), d.checkPrefixes(m)); err != nil {
		return err
	}
	next := store.InstalledModule{ID: m.ID, Provider: m.Provider, Version: m.Version, Manifest: m.text, Active: true}
	d.changes = append(d.changes, moduleChange{m.file, d.after[m.ID], next, others})
	d.after[m.ID] = next
	return nil
}
