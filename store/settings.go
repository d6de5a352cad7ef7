package store

import "context"

// Setting returns a value that SetSetting stored, or ErrNotFound.
func (s *Store) Setting(ctx context.Context, name string) ([]byte, error) {
	return s.setting(ctx, s, name)
}

// Setting is Store.Setting for a change: no other transaction can read it for
// a change until this one ends, even while the setting doesn't exist.
func (t *Tx) Setting(ctx context.Context, name string) ([]byte, error) {
	if err := t.Lock(ctx, "settings/"+name); err != nil {
		return nil, err
	}
	return t.store.setting(ctx, t, name)
}

// SetSetting stores a named value, sealed.
func (t *Tx) SetSetting(ctx context.Context, name string, value []byte) error {
	_, err := t.Exec(ctx, `INSERT INTO settings (name, value) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, t.store.Seal(value, "settings/"+name))
	return err
}

func (s *Store) setting(ctx context.Context, r Reader, name string) ([]byte, error) {
	var sealed []byte
	if err := r.QueryRow(ctx, `SELECT value FROM settings WHERE name = $1`, name).Scan(&sealed); err != nil {
		return nil, err
	}
	return s.Unseal(sealed, "settings/"+name)
}
