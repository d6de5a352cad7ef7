package store

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const keySize = 32

// The instance key seals one data key, from which every other key derives. So
// a new instance key leaves sealed values, masks and the audit chain valid.
type keyring struct {
	data  []byte
	seal  cipher.AEAD
	chain []byte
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

func (s *Store) loadKeys(ctx context.Context, secretKey string) error {
	var sealed []byte
	err := s.QueryRow(ctx, `SELECT data_key FROM chain`).Scan(&sealed)
	isNew := errors.Is(err, ErrNotFound)
	if err != nil && !isNew {
		return err
	}
	source := "GATEHOUSE_SECRET_KEY"
	if secretKey == "" {
		source = s.path + ".key"
		if secretKey, err = readKeyFile(source, isNew); err != nil {
			return err
		}
	}
	key, err := hex.DecodeString(strings.TrimSpace(secretKey))
	if err != nil || len(key) != keySize {
		return fmt.Errorf("%s must hold 64 hex digits", source)
	}
	instance, err := newAEAD(key)
	if err != nil {
		return err
	}

	if isNew {
		sealed = instance.Seal(nil, nil, randomKey(), nil)
	}
	if s.keys.data, err = instance.Open(nil, nil, sealed, nil); err != nil {
		return fmt.Errorf("%s is not the key of this store: use the key that the store was created with", source)
	}
	s.keys.chain = s.Key("audit chain")
	if s.keys.seal, err = newAEAD(s.Key("seal")); err != nil {
		return err
	}
	if isNew {
		_, err = s.Exec(ctx, `INSERT INTO chain (id, generation, data_key, head, base) VALUES (1, 1, $1, $2, $3)`,
			sealed, s.encodeLink(link{}, headMark), s.encodeLink(link{}, baseMark))
	}
	return err
}

func readKeyFile(path string, mayCreate bool) (string, error) {
	text, err := os.ReadFile(path)
	switch {
	case err == nil:
		return string(text), nil
	case errors.Is(err, os.ErrNotExist) && mayCreate:
		key := hex.EncodeToString(randomKey())
		if err := writeDurably(path, key+"\n"); err != nil {
			return "", fmt.Errorf("create the instance key: %w", err)
		}
		return key, nil
	default:
		return "", fmt.Errorf("the store needs its key: restore the key file or set GATEHOUSE_SECRET_KEY: %w", err)
	}
}

// writeDurably makes a file appear whole or not at all, with mode 0600.
func writeDurably(path, text string) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".key-*")
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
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
