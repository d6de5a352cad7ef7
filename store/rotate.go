package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/gatehouse/gatehouse/store/internal/durable"
)

// A Rotation names the key files. Both are empty for a key from the settings.
type Rotation struct {
	KeyFile string

	// OldKeyFile keeps the key that opens earlier backups.
	OldKeyFile string
}

// RotateKey wraps the data key under a new instance key. Processes that run
// hold the data key, and go on. With a key file, an empty newKey is a random one.
func (s *Store) RotateKey(ctx context.Context, newKey, by string) (done Rotation, err error) {
	old, next := s.keys.instance, instanceKey{secret: randomKey()}
	if newKey == "" && old.file == "" {
		return done, errors.New("the key comes from GATEHOUSE_SECRET_KEY, so you must keep the new one: make it with `openssl rand -hex 32`, and give it in GATEHOUSE_NEW_SECRET_KEY or with --key-stdin")
	}
	if newKey != "" {
		if next, err = parseKey(newKey, "the new key"); err != nil {
			return done, err
		}
	}
	if bytes.Equal(next.secret, old.secret) {
		return done, errors.New("the new key is the present key: make another with `openssl rand -hex 32`")
	}
	wrapped, err := next.wrap(s.keys.data)
	if err != nil {
		return done, err
	}

	unlock, err := s.lock(ctx)
	if err != nil {
		return done, err
	}
	defer unlock()
	var present []byte
	if err := s.QueryRow(ctx, `SELECT data_key FROM chain`).Scan(&present); err != nil {
		return done, err
	}
	if !bytes.Equal(present, s.keys.wrapped) {
		return done, errors.New("another process has just rotated the key: nothing was changed")
	}

	// Both keys are on disk before the store changes, so a crash loses neither.
	if old.file != "" {
		next.file = s.nextKeyFile()
		done = Rotation{KeyFile: s.keyFile(), OldKeyFile: s.keyFile() + ".until-" + s.Now().UTC().Format("20060102T150405.000Z")}
		if err := s.finishRotation(); err != nil {
			return done, err
		}
		if err := errors.Join(old.save(done.OldKeyFile), next.save(next.file)); err != nil {
			return done, err
		}
	}
	err = s.Write(ctx, func(tx *Tx) error {
		tx.Audit(NewEvent(Security, "", map[string]string{"action": "key_rotated", "by": by}))
		_, err := tx.Exec(ctx, `UPDATE chain SET data_key = $1`, wrapped)
		return err
	})
	if err != nil {
		return done, fmt.Errorf("keep both keys until `gatehouse doctor` shows which one opens the store: %w", err)
	}
	s.keys.instance, s.keys.wrapped = next, wrapped
	return done, s.finishRotation()
}

// finishRotation is the last step of a rotation. It runs under the set-up lock.
func (s *Store) finishRotation() error {
	if s.keys.instance.file != s.nextKeyFile() {
		return nil
	}
	if err := durable.Rename(s.nextKeyFile(), s.keyFile()); err != nil {
		return fmt.Errorf("put the new key file in place: %w", err)
	}
	s.keys.instance.file = s.keyFile()
	return nil
}
