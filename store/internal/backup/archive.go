package backup

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"time"

	"filippo.io/age"
)

// The file format is described in docs/backup.md. Later releases must keep
// opening every version: store/testdata has a backup of each.
const (
	archiveVersion = 1
	archiveHeading = "gatehouse backup %d %s\n"
	ageHeading     = "age-encryption.org/v1\n"

	// The passphrase is 256 random bits, which need no stretching.
	scryptWork = 10
)

// ErrWrongKey is also what a file with a damaged start gives.
var ErrWrongKey = errors.New("the key does not open the backup")

// A Manifest is the first part of a backup.
type Manifest struct {
	Engine  string    `json:"engine"`
	Format  int64     `json:"format"`
	TakenAt time.Time `json:"taken_at"`

	// DataKey lets a restore wrap it under whatever the instance key is then.
	DataKey []byte `json:"data_key"`

	// On Postgres, Before makes the tables, a part for each of Tables fills
	// them, and After adds their keys and indexes.
	Before []string `json:"before,omitempty"`
	Tables []string `json:"tables,omitempty"`
	After  []string `json:"after,omitempty"`
}

// A partWriter writes the parts that follow the manifest.
type partWriter func(next func() (io.Writer, error)) error

func writeArchive(w io.Writer, passphrase string, m Manifest, writeParts partWriter) error {
	recipient, err := age.NewScryptRecipient(passphrase)
	if err != nil {
		return err
	}
	recipient.SetWorkFactor(scryptWork)
	sealed, err := age.Encrypt(w, recipient)
	if err != nil {
		return err
	}
	packed, err := gzip.NewWriterLevel(sealed, gzip.BestSpeed)
	if err != nil {
		return err
	}
	parts := multipart.NewWriter(packed)
	next := func() (io.Writer, error) { return parts.CreatePart(nil) }
	if _, err := fmt.Fprintf(packed, archiveHeading, archiveVersion, parts.Boundary()); err != nil {
		return err
	}
	first, err := next()
	if err != nil {
		return err
	}
	if err := json.NewEncoder(first).Encode(m); err != nil {
		return err
	}
	if err := writeParts(next); err != nil {
		return err
	}
	return errors.Join(parts.Close(), packed.Close(), sealed.Close())
}

// An Archive is a backup that is read up to the end of its manifest.
type Archive struct {
	Manifest
	parts *multipart.Reader
}

// Open authenticates the whole file before it interprets any of it.
func Open(file io.ReadSeeker, passphrase string) (*Archive, error) {
	identity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return nil, err
	}
	identity.SetMaxWorkFactor(scryptWork)
	plain, err := age.Decrypt(file, identity)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, ErrWrongKey
	} else if err != nil {
		// The library's message would quote the file, which may be a key file.
		return nil, errors.New("the file is not a backup, or its start is damaged: use another copy")
	}
	if _, err := io.Copy(io.Discard, plain); err != nil {
		return nil, fmt.Errorf("the backup is damaged or cut short: use another copy: %w", err)
	}

	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	if plain, err = age.Decrypt(file, identity); err != nil {
		return nil, err
	}
	a, err := readManifest(plain)
	if err != nil {
		return nil, fmt.Errorf("read the backup: %w", err)
	}
	return a, nil
}

func readManifest(plain io.Reader) (*Archive, error) {
	unpacked, err := gzip.NewReader(plain)
	if err != nil {
		return nil, err
	}
	var version int
	var boundary string
	r := bufio.NewReader(unpacked)
	if _, err := fmt.Fscanf(r, archiveHeading, &version, &boundary); version > archiveVersion {
		return nil, fmt.Errorf("the file has format %d, and this gatehouse knows formats up to %d: run a newer gatehouse", version, archiveVersion)
	} else if err != nil {
		return nil, err
	}
	a := &Archive{parts: multipart.NewReader(r, boundary)}
	first, err := a.parts.NextPart()
	if err != nil {
		return nil, err
	}
	return a, json.NewDecoder(first).Decode(&a.Manifest)
}
