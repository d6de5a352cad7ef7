package registry

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/Masterminds/semver/v3"
)

// dependents has the versions of id that each active module accepts.
func (d *draft) dependents(id string) (map[string]string, error) {
	ranges := map[string]string{}
	for _, row := range d.after {
		m, err := parse(row.ID, row.Manifest)
		if err != nil {
			return nil, damagedError{err}
		}
		if versions, ok := m.Dependencies[id]; ok && row.Active {
			ranges[row.ID] = versions
		}
	}
	return ranges, nil
}

// checkAgainstStored holds m against its earlier self, and what depends on that.
func (d *draft) checkAgainstStored(m manifest) error {
	was, known := d.after[m.ID]
	switch {
	case !known:
		return nil
	case was.Provider != m.Provider:
		return fmt.Errorf("%s: the id %s belongs to a module of the provider %s: choose another", m.file, m.ID, was.Provider)
	case older(m.Version, was.Version):
		wayOut := "give the manifest a higher version"
		if hasRecords(m.Provider) {
			wayOut += ", with a migration for what it takes away"
		}
		return fmt.Errorf("%s: the store has %s %s, and can't go back to %s: %s", m.file, m.ID, was.Version, m.Version, wayOut)
	}
	dependents, err := d.dependents(m.ID)
	for _, id := range slices.Sorted(maps.Keys(dependents)) {
		if !satisfies(m.Version, dependents[id]) {
			err = errors.Join(err, fmt.Errorf("%s: %s needs %s %s, which %q is not: upgrade or uninstall %[2]s first", m.file, id, m.ID, dependents[id], m.Version))
		}
	}
	return err
}

func (d *draft) checkDependencies(m manifest) (err error) {
	if _, bad := semver.StrictNewVersion(m.Version); bad != nil || m.ID == "" {
		return fmt.Errorf("%s: [module] needs an id, and a version such as 1.0.0", m.file)
	}
	for _, id := range slices.Sorted(maps.Keys(m.Dependencies)) {
		if row := d.after[id]; !row.Active || !satisfies(row.Version, m.Dependencies[id]) {
			err = errors.Join(err, fmt.Errorf("%s: %s needs %s %s: install such a version first", m.file, m.ID, id, m.Dependencies[id]))
		} else if id == m.ID || d.dependsOn(id, m.ID) {
			err = errors.Join(err, fmt.Errorf("%s: %s and %s would depend on each other: drop that dependency", m.file, m.ID, id))
		}
	}
	return err
}

// checkPrefixes keeps m's tools apart from those of other providers. Each host
// does so among its own.
func (d *draft) checkPrefixes(m manifest) error {
	wanted, err := d.hosts[m.Provider].Prefixes(m.text)
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(d.after)) {
		row := d.after[id]
		host, known := d.hosts[row.Provider]
		if !known || !row.Active || row.Provider == m.Provider {
			continue
		}
		taken, err := host.Prefixes(row.Manifest)
		if err != nil {
			return damagedError{err}
		}
		for _, prefix := range wanted {
			if slices.Contains(taken, prefix) {
				return fmt.Errorf("%s: the tools named %s__… belong to the module %s: choose another name than `%[2]s`", m.file, prefix, id)
			}
		}
	}
	return nil
}

// dependsOn reports whether an active module depends on another, however indirectly.
func (d *draft) dependsOn(id, other string) bool {
	m, _ := parse(id, d.after[id].Manifest) // it was read when it was installed
	for next := range m.Dependencies {
		if next == other || d.dependsOn(next, other) {
			return true
		}
	}
	return false
}
