// Package registry installs, upgrades and uninstalls modules. It reads only the
// [module] table of a manifest, and leaves the rest to the Host of the provider
// that the table names. Each change is one audited transaction, which every
// running process sees at its next call.
package registry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/store"
)

// defaultProvider is that of a manifest that names none.
const defaultProvider = "business"

// hasRecords is false for a provider whose modules only add tools.
func hasRecords(provider string) bool { return provider == defaultProvider }

// A Host takes in the modules of one provider. In its methods, file names the
// manifest in errors, and others are the provider's other active modules. A
// person is shown their errors, unless those wrap one of the store or the context.
type Host interface {
	// Bundled has the manifests that come with the program, by module id.
	Bundled() map[string]string

	// Defaults names the bundled modules that a new store starts with.
	Defaults() []string

	// Check finds the faults of a manifest, without I/O.
	Check(file, manifest string, others []store.InstalledModule) error

	// Prefixes lists what stands before "__" in the names of a module's tools. No
	// two providers may share one. The manifest has passed Check.
	Prefixes(manifest string) ([]string, error)

	// Pin fetches what a module fixes at install, for InstalledModule.Pinned. It
	// runs outside the transaction, and again at every upgrade.
	Pin(ctx context.Context, file, manifest string) (string, error)

	// Apply makes the store ready for next, and returns its steps in words. was
	// is the module's row until now, or zero. A dry run rolls tx back.
	Apply(ctx context.Context, tx *store.Tx, file string, was, next store.InstalledModule, others []store.InstalledModule) ([]string, error)
}

// A Registry is safe for concurrent use, also by several processes.
type Registry struct {
	store *store.Store
	hosts map[string]Host
}

// New takes the hosts by provider name.
func New(s *store.Store, hosts map[string]Host) *Registry { return &Registry{s, hosts} }

// A Source is a manifest. Without Text, Name is the id of a bundled module or of
// one that the store knows. With Text, Name only stands in errors.
type Source struct{ Name, Text string }

// State says whether a module is in use.
type State string

// The states. An Uninstalled module's records are kept, if it has any.
const (
	Installed   State = "installed"
	Uninstalled State = "uninstalled"
	Available   State = "available"
)

// A Module is one entry of the list.
type Module struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Version     string `json:"version"`
	Provider    string `json:"provider"`
	State       State  `json:"state"`

	// Dependencies has a range of versions for each module id.
	Dependencies map[string]string `json:"dependencies,omitempty"`

	// Bundled is the version that comes with the program, if one does.
	Bundled string `json:"bundled,omitempty"`

	// Pinned says that an upgrade would fetch something anew, even with the same manifest.
	Pinned bool `json:"pinned,omitempty"`
}

// Outdated says that a newer version comes with the program.
func (m Module) Outdated() bool { return older(m.Version, m.Bundled) }

// List has the installed, uninstalled and bundled modules, by id.
func (r *Registry) List(ctx context.Context) ([]Module, error) {
	rows, err := store.Modules(ctx, r.store)
	if err != nil {
		return nil, err
	}
	byID := map[string]Module{}
	for _, host := range r.hosts {
		for id, text := range host.Bundled() {
			m, err := parse(id, text)
			if err != nil {
				return nil, err
			}
			m.State, m.Bundled = Available, m.Version
			byID[id] = m.Module
		}
	}
	for _, row := range rows {
		m, err := parse(row.ID, row.Manifest)
		if err != nil {
			return nil, err
		}
		if bundled := byID[row.ID]; bundled.Provider == row.Provider {
			m.Bundled = bundled.Bundled
		}
		if m.State, m.Pinned = Uninstalled, row.Pinned != ""; row.Active {
			m.State = Installed
		}
		byID[row.ID] = m.Module
	}
	list := []Module{}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		list = append(list, byID[id])
	}
	return list, nil
}

// Check finds the faults of a manifest beside the installed modules. Unlike
// Plan, it looks at no records and asks no other server.
func (r *Registry) Check(ctx context.Context, source Source) (Module, error) {
	d, err := r.draft(ctx)
	if err != nil {
		return Module{}, err
	}
	m, err := d.find(source)
	if err == nil {
		err = d.add(m)
	}
	if err != nil {
		return Module{}, refused(err)
	}
	if m.State = Available; d.installed(m.ID).Active {
		m.State = Installed
	}
	return m.Module, nil
}

// Plan says what Install, Upgrade or Uninstall would do, or why it would refuse.
// It does the work and rolls it back, so it takes as long.
func (r *Registry) Plan(ctx context.Context, action Action, source Source) (Plan, error) {
	return r.execute(ctx, "", func(Plan) error { return errDryRun }, action.on(source))
}

// Apply carries out the plan that has this digest, or returns ErrPlanChanged.
func (r *Registry) Apply(ctx context.Context, by string, action Action, source Source, digest string) (Plan, error) {
	return r.execute(ctx, by, func(now Plan) error {
		if now.Digest != digest {
			return ErrPlanChanged
		}
		return nil
	}, action.on(source))
}

func (a Action) on(source Source) func(*draft) error {
	return func(d *draft) error {
		switch a {
		case Install:
			return d.install(source)
		case Upgrade:
			return d.upgrade(source)
		case Uninstall:
			return d.uninstall(source.Name)
		}
		return fmt.Errorf("%q is not install, upgrade or uninstall", a)
	}
}

// Install adds a module and the bundled ones that it needs. An uninstalled
// module gets its data back. by names the person, for the audit log.
func (r *Registry) Install(ctx context.Context, by string, source Source) (Plan, error) {
	return r.execute(ctx, by, anyPlan, func(d *draft) error { return d.install(source) })
}

// Upgrade replaces an installed module's manifest, and pins it again.
func (r *Registry) Upgrade(ctx context.Context, by string, source Source) (Plan, error) {
	return r.execute(ctx, by, anyPlan, func(d *draft) error { return d.upgrade(source) })
}

// Uninstall ends a module's tools, and keeps any records that it has.
func (r *Registry) Uninstall(ctx context.Context, by, id string) (Plan, error) {
	return r.execute(ctx, by, anyPlan, func(d *draft) error { return d.uninstall(id) })
}

// InstallDefaults installs each default module that the store has never had.
// Once that is done, it costs one query.
func (r *Registry) InstallDefaults(ctx context.Context, by string) error {
	_, err := r.execute(ctx, by, anyPlan, func(d *draft) (err error) {
		for _, provider := range slices.Sorted(maps.Keys(r.hosts)) {
			for _, id := range r.hosts[provider].Defaults() {
				if _, known := d.after[id]; !known {
					err = errors.Join(err, d.install(Source{Name: id}))
				}
			}
		}
		return err
	})
	return err
}
