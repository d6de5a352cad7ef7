package store

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
)

const keySize = 32

// The instance key seals one data key, from which every other key derives. So
// a new instance key leaves sealed values, masks and the audit chain valid.
type keyring struct {
	data  []byte
	seal  cipher.AEAD
	chain []byte

	// unsealed keys the MAC of an audit row that is not in the chain yet.
	unsealed []byte

	instance instanceKey
	// wrapped is the data key as the store held it at the start.
	wrapped []byte
}

// Key derives a 32-byte key that is stable for this store and this purpose.
func (s *Store) Key(purpose string) []byte {
	mac := hmac.New(sha256.New, s.keys.data)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// Seal encrypts a value. place names where it is kept, such as a table and a
// row, so that it can't be moved elsewhere.
func (s *Store) Seal(plain []byte, place string) []byte {
	return s.keys.seal.Seal(nil, nil, plain, []byte(place))
}

// Unseal opens what Seal made for the same place.
func (s *Store) Unseal(sealed []byte, place string) ([]byte, error) {
	plain, err := s.keys.seal.Open(nil, nil, sealed, []byte(place))
	if err != nil {
		return nil, fmt.Errorf("the sealed value %s is damaged: %w", place, err)
	}
	return plain, nil
}

// loadKeys makes the keys of a new store. It runs under the set-up lock.
func (s *Store) loadKeys(ctx context.Context, secretKey string) error {
	err := s.unwrapKeys(ctx, secretKey)
	if err == nil {
		return s.finishRotation()
	} else if !errors.Is(err, ErrNotFound) {
		return err
	}
	key, err := s.findKey(secretKey)
	if errors.Is(err, os.ErrNotExist) {
		key = instanceKey{secret: randomKey(), file: s.keyFile()}
		err = key.save(key.file)
	}
	if err != nil {
		return err
	}
	if err := s.useKeys(key, randomKey()); err != nil {
		return err
	}
	_, err = s.Exec(ctx, `INSERT INTO chain (id, generation, data_key, head, base) VALUES (1, 1, $1, $2, $3)`,
		s.keys.wrapped, s.encodeLink(link{}, headLabel), s.encodeLink(link{}, baseLabel))
	return err
}

// unwrapKeys changes nothing. It returns ErrNotFound for a store without keys.
func (s *Store) unwrapKeys(ctx context.Context, secretKey string) error {
	var wrapped []byte
	if err := s.QueryRow(ctx, `SELECT data_key FROM chain`).Scan(&wrapped); err != nil {
		return err
	}
	key, err := s.findKey(secretKey)
	if err != nil {
		return err
	}
	data, err := key.unwrap(wrapped)
	if err != nil && key.file != "" {
		// A rotation may have stopped between the store and the key file.
		if next, missing := readKeyFile(s.nextKeyFile()); missing == nil {
			if data, err = next.unwrap(wrapped); err == nil {
				key = next
			}
		}
	}
	if err != nil {
		return fmt.Errorf("%s is not the key of this store: use the key that the store was created with, or last rotated to", key.source())
	}
	err = s.useKeys(key, data)
	s.keys.wrapped = wrapped
	return err
}

func (s *Store) useKeys(key instanceKey, data []byte) (err error) {
	s.keys = keyring{data: data, instance: key}
	s.keys.chain, s.keys.unsealed = s.Key("audit chain"), s.Key("unsealed audit rows")
	if s.keys.seal, err = newAEAD(s.Key("seal")); err != nil {
		return err
	}
	s.keys.wrapped, err = key.wrap(data)
	return err
}

func randomKey() []byte {
	key := make([]byte, keySize)
	_, _ = rand.Read(key) // never fails
	return key
}

func newAEAD(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
