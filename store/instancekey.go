package store

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/gatehouse/gatehouse/store/internal/durable"
)

// An instanceKey is the secret that the operator keeps.
type instanceKey struct {
	secret []byte

	// file is empty for a key from the settings.
	file string
}

func (e engine) keyFile() string { return e.path + ".key" }

// nextKeyFile holds the new key while a rotation runs.
func (e engine) nextKeyFile() string { return e.path + ".key.new" }

func (e engine) findKey(secretKey string) (instanceKey, error) {
	if secretKey != "" {
		return parseKey(secretKey, "GATEHOUSE_SECRET_KEY")
	}
	return readKeyFile(e.keyFile())
}

func parseKey(text, source string) (instanceKey, error) {
	secret, err := hex.DecodeString(strings.TrimSpace(text))
	if err != nil || len(secret) != keySize {
		return instanceKey{}, fmt.Errorf("%s must hold 64 hex digits", source)
	}
	return instanceKey{secret: secret}, nil
}

func readKeyFile(path string) (instanceKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return instanceKey{}, fmt.Errorf("the store needs its key: restore the key file or set GATEHOUSE_SECRET_KEY: %w", err)
	}
	key, err := parseKey(string(text), path)
	key.file = path
	return key, err
}

func (k instanceKey) source() string { return cmp.Or(k.file, "GATEHOUSE_SECRET_KEY") }

func (k instanceKey) text() string { return hex.EncodeToString(k.secret) }

func (k instanceKey) save(path string) error {
	err := durable.Write(path, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, k.text())
		return err
	})
	if err != nil {
		return fmt.Errorf("write the key file: %w", err)
	}
	return nil
}

func (k instanceKey) wrap(data []byte) ([]byte, error) {
	aead, err := newAEAD(k.secret)
	if err != nil {
		return nil, err
	}
	return aead.Seal(nil, nil, data, nil), nil
}

func (k instanceKey) unwrap(wrapped []byte) ([]byte, error) {
	aead, err := newAEAD(k.secret)
	if err != nil {
		return nil, err
	}
	return aead.Open(nil, nil, wrapped, nil)
}
