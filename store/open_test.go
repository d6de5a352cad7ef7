package store_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exec(t *testing.T, s *store.Store, query string, args ...any) {
	t.Helper()
	_, err := s.Exec(t.Context(), query, args...)
	must(t, err)
}

func number(t *testing.T, s *store.Store, query string) (n int64) {
	t.Helper()
	must(t, s.QueryRow(t.Context(), query).Scan(&n))
	return n
}

func wantRefused(t *testing.T, cfg store.Config, words string) {
	t.Helper()
	s, err := store.Open(t.Context(), cfg)
	if err == nil {
		t.Fatalf("the store opened (close: %v); want an error with %q", s.Close(), words)
	}
	if !strings.Contains(err.Error(), words) {
		t.Errorf("got %q, want %q in it", err, words)
	}
}

func TestConcurrentOpenMigratesOnceAndAgreesOnAKey(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		if strings.HasPrefix(cfg.URL, "sqlite") {
			cfg.SecretKey = "" // they race for the key file too
		}
		keys := make([][]byte, 6)
		var group sync.WaitGroup
		for i := range keys {
			group.Go(func() {
				s, err := store.Open(t.Context(), cfg)
				if err == nil {
					keys[i] = s.Key("test")
					err = s.Close()
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()

		s := storetest.Open(t, cfg)
		for i, key := range keys {
			if !bytes.Equal(key, s.Key("test")) {
				t.Errorf("process %d has another key", i)
			}
		}
		files, err := os.ReadDir("migrations")
		must(t, err)
		if n := number(t, s, `SELECT count(*) FROM goose_db_version WHERE version_id > 0`); n != int64(len(files)) {
			t.Errorf("%d migrations ran, want %d", n, len(files))
		}
	})
}

func TestNewerStoreIsRefused(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		exec(t, storetest.Open(t, cfg), `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
		wantRefused(t, cfg, "run a newer gatehouse")
	})
}

func TestOnlyTheRightKeyOpensAStore(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		wantRefused(t, store.Config{URL: cfg.URL, SecretKey: "abc"}, "64 hex digits")
		sealed := storetest.Open(t, cfg).Seal([]byte("kept"), "here")
		for key, words := range map[string]string{
			strings.Repeat("00", 32): "not the key of this store",
			strings.Repeat("zz", 32): "64 hex digits",
			strings.Repeat("00", 16): "64 hex digits",
			"":                       "GATEHOUSE_SECRET_KEY",
		} {
			wantRefused(t, store.Config{URL: cfg.URL, SecretKey: key}, words)
		}
		if plain, err := storetest.Open(t, cfg).Unseal(sealed, "here"); err != nil || string(plain) != "kept" {
			t.Errorf("after the refusals, the right key gives %q, %v", plain, err)
		}
	})
}

func TestBadAddressIsRefused(t *testing.T) {
	for address, words := range map[string]string{
		"":             "must start with",
		"gatehouse.db": "must start with",
		"sqlite://":    "names no file",
		"sqlite://" + filepath.Join(t.TempDir(), "absent", "g.db"): "no such file",
	} {
		wantRefused(t, store.Config{URL: address}, words)
	}
}

func TestSQLiteFilesArePrivate(t *testing.T) {
	dir := t.TempDir()
	const name = "a b?c#d%41.db"
	appendEvents(t, storetest.Open(t, store.Config{URL: "sqlite://" + filepath.Join(dir, name)}), 1)
	files, err := os.ReadDir(dir)
	must(t, err)
	var suffixes []string
	for _, file := range files {
		info, err := file.Info()
		must(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", file.Name(), info.Mode())
		}
		suffixes = append(suffixes, strings.TrimPrefix(file.Name(), name))
	}
	if got := strings.Join(suffixes, ","); got != ",-shm,-wal,.key" {
		t.Errorf("the files end in %q", got)
	}
}

func TestLostKeyFileIsNotReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "g.db")
	cfg := store.Config{URL: "sqlite://" + path}
	storetest.Open(t, cfg)
	key, err := os.ReadFile(path + ".key")
	must(t, err)
	must(t, os.Remove(path+".key"))

	wantRefused(t, cfg, "restore the key file")
	if _, err := os.Stat(path + ".key"); err == nil {
		t.Error("a new key file was made")
	}
	cfg.SecretKey = string(key)
	storetest.Open(t, cfg)
}

func TestSealIsBoundToItsPlaceAndStore(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		secret := []byte("a secret value")
		sealed := s.Seal(secret, "users/1")
		if bytes.Contains(sealed, secret) || bytes.Equal(sealed, s.Seal(secret, "users/1")) {
			t.Error("a sealed value shows its content")
		}
		if plain, err := s.Unseal(sealed, "users/1"); err != nil || !bytes.Equal(plain, secret) {
			t.Errorf("got %q, %v", plain, err)
		}
		if _, err := s.Unseal(sealed, "users/2"); err == nil {
			t.Error("it opens in another place")
		}
		other := storetest.Open(t, store.Config{URL: "sqlite://" + filepath.Join(t.TempDir(), "g.db"), SecretKey: cfg.SecretKey})
		if _, err := other.Unseal(sealed, "users/1"); err == nil {
			t.Error("it opens in another store")
		}
		for i := range sealed {
			damaged := bytes.Clone(sealed)
			damaged[i] ^= 1
			_, changedErr := s.Unseal(damaged, "users/1")
			_, cutErr := s.Unseal(sealed[:i], "users/1")
			if changedErr == nil || cutErr == nil {
				t.Errorf("it opens when damaged at byte %d", i)
			}
		}
		if bytes.Equal(s.Key("a"), s.Key("b")) {
			t.Error("two purposes share a key")
		}
	})
}
