package store_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestRotationKeepsDataAndRunningProcesses(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s, running := storetest.Open(t, cfg), storetest.Open(t, cfg)
		seed(t, s)
		earlier := store.RestoreRequest{File: backUp(t, s)}
		for key, words := range map[string]string{"": "GATEHOUSE_NEW_SECRET_KEY", "abc": "64 hex digits", cfg.SecretKey: "the present key"} {
			_, err := s.RotateKey(t.Context(), key, "tester")
			wantError(t, err, words)
		}
		next := store.Config{URL: cfg.URL, SecretKey: strings.Repeat("77", 32)}
		_, err := s.RotateKey(t.Context(), next.SecretKey, "tester")
		must(t, err)
		_, err = running.RotateKey(t.Context(), strings.Repeat("88", 32), "tester")
		wantError(t, err, "another process")

		appendEvents(t, running, 1)
		wantRefused(t, cfg, "not the key of this store")
		wantSeed(t, storetest.Open(t, next))
		if n := number(t, s, `SELECT count(*) FROM audit WHERE payload LIKE '%key_rotated%'`); n != 1 {
			t.Errorf("%d rows record it", n)
		}

		other := elsewhere(t, next)
		wantError(t, restore(t, other, earlier), "--key-stdin")
		earlier.BackupKey = cfg.SecretKey
		must(t, restore(t, other, earlier))
		wantSeed(t, storetest.Open(t, other))
	})
}

func TestKeyFileSurvivesACrashAtEachStep(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "g.db")
	cfg := store.Config{URL: "sqlite://" + path}
	read := func(name string) string {
		text, err := os.ReadFile(name)
		must(t, err)
		return string(text)
	}
	seed(t, storetest.Open(t, cfg))
	old := read(path + ".key")

	// Before the commit, the new key is only in its file.
	must(t, os.WriteFile(path+".key.new", []byte(strings.Repeat("77", 32)), 0o600))
	done, err := storetest.Open(t, cfg).RotateKey(t.Context(), "", "tester")
	must(t, err)
	next := read(done.KeyFile)
	if next == old || read(done.OldKeyFile) != old {
		t.Fatal("the key files are not the new key and the old")
	}

	// After the commit, the file is not yet renamed.
	must(t, os.Rename(path+".key", path+".key.new"))
	must(t, os.WriteFile(path+".key", []byte(old), 0o600))
	wantSeed(t, storetest.Open(t, cfg))
	if read(path+".key") != next {
		t.Error("the start did not finish the rotation")
	}
}
