package store

import (
	"context"
	"time"
)

// An InstalledModule is a module as it was installed.
type InstalledModule struct {
	ID, Provider, Version string

	// Manifest is the text of its file. Pinned is what its provider fixed at
	// install, in the provider's own format.
	Manifest, Pinned string

	// Active is false for an uninstalled module, whose data is kept.
	Active      bool
	InstalledAt time.Time
}

// Modules lists every module that was ever installed, by id.
func Modules(ctx context.Context, r Reader) ([]InstalledModule, error) {
	return Collect(ctx, r, func(row Row) (m InstalledModule, err error) {
		var at int64
		err = row.Scan(&m.ID, &m.Provider, &m.Version, &m.Manifest, &m.Pinned, &m.Active, &at)
		m.InstalledAt = time.UnixMilli(at).UTC()
		return m, err
	}, `SELECT id, provider, version, manifest, pinned, active, installed_at FROM modules ORDER BY id`)
}

// PutModule adds or replaces a module's row.
func (t *Tx) PutModule(ctx context.Context, m InstalledModule) error {
	_, err := t.Exec(ctx, `INSERT INTO modules (id, provider, version, manifest, pinned, active, installed_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (id) DO UPDATE SET version = excluded.version,
		manifest = excluded.manifest, pinned = excluded.pinned, active = excluded.active, installed_at = excluded.installed_at`,
		m.ID, m.Provider, m.Version, m.Manifest, m.Pinned, m.Active, m.InstalledAt.UnixMilli())
	return err
}
