package formstore

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

const savedPerQuota = 30

// Saved keeps values of one kind, each under an id that can't be guessed.
type Saved[T any] struct {
	Store *store.Store

	// Kind keeps an id from opening a value of another type.
	Kind string
}

// Save keeps only the newest values of this kind and quota, such as a person's name.
func (s Saved[T]) Save(ctx context.Context, quota string, value T, lifetime time.Duration) (id string, err error) {
	id, quota = rand.Text(), s.Kind+" "+quota
	content, err := seal(s.Store, s.Kind+id, value)
	if err != nil {
		return "", err
	}
	return id, s.Store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Lock(ctx, "saved pages/"+quota); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `DELETE FROM saved_pages WHERE quota = $1 AND hash NOT IN
			(SELECT hash FROM saved_pages WHERE quota = $1 ORDER BY saved_at_us DESC LIMIT $2)`, quota, savedPerQuota-1)
		if err != nil {
			return err
		}
		now := s.Store.Now()
		_, err = tx.Exec(ctx, `INSERT INTO saved_pages (hash, quota, content, saved_at_us, expires_at) VALUES ($1, $2, $3, $4, $5)`,
			hashOf(s.Kind+id), quota, content, now.UnixMicro(), now.Add(lifetime).UnixMilli())
		return err
	})
}

// Load returns store.ErrNotFound for an id that is unknown or has expired.
func (s Saved[T]) Load(ctx context.Context, id string) (value T, err error) {
	var content []byte
	err = s.Store.QueryRow(ctx, `SELECT content FROM saved_pages WHERE hash = $1 AND expires_at > $2`,
		hashOf(s.Kind+id), s.Store.Now().UnixMilli()).Scan(&content)
	if err == nil {
		err = unseal(s.Store, s.Kind+id, content, &value)
	}
	return value, err
}
