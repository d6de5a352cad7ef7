// Package formstore is the memory behind the console's forms, which all replicas
// share: which forms were sent, and the pages that a browser may come back to.
// Package page decides what goes in. All of it is sealed, and soon expires.
package formstore

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"

	"github.com/gatehouse/gatehouse/store"
)

// Sweep drops what has expired.
func Sweep(ctx context.Context, s *store.Store) error {
	var errs []error
	for _, table := range []string{"sent_forms", "saved_pages"} {
		_, err := s.Exec(ctx, `DELETE FROM `+table+` WHERE hash IN (
			SELECT hash FROM `+table+` WHERE expires_at <= $1`+s.Dialect().SkipLocked()+`)`, s.Now().UnixMilli())
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func hashOf(key string) []byte {
	sum := sha256.Sum256([]byte(key))
	return sum[:]
}

// seal also compresses, as a long form repeats its choices on every line.
func seal(s *store.Store, key string, value any) ([]byte, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if err := errors.Join(gob.NewEncoder(w).Encode(value), w.Close()); err != nil {
		return nil, err
	}
	return s.Seal(packed.Bytes(), "form/"+key), nil
}

func unseal(s *store.Store, key string, sealed []byte, value any) error {
	packed, err := s.Unseal(sealed, "form/"+key)
	if err != nil {
		return errors.New("a stored form is damaged") // err names the key, which is a secret
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	return gob.NewDecoder(r).Decode(value)
}
