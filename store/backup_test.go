package store_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const awkwardText = "tab\t line\r\n\\.\n--boundary \\N é"

// seed adds tables as a module does: they point at each other, and lost a column.
func seed(t *testing.T, s *store.Store) {
	t.Helper()
	for _, statement := range []string{
		`CREATE TABLE "m_order" (id ` + s.Dialect().Text() + ` NOT NULL, gone TEXT, "group" TEXT, CONSTRAINT ix_1_id PRIMARY KEY (id))`,
		`CREATE TABLE m_line (id TEXT PRIMARY KEY, order_id TEXT REFERENCES m_order (id) ON DELETE CASCADE)`,
		`ALTER TABLE m_order ADD COLUMN first_line TEXT REFERENCES m_line (id)`,
		`ALTER TABLE m_order DROP COLUMN gone`,
		`CREATE UNIQUE INDEX ix_2_unique ON m_order ("group") WHERE "group" IS NOT NULL`,
		`INSERT INTO m_order (id) VALUES ('o1')`,
		`INSERT INTO m_line VALUES ('l1', 'o1')`,
	} {
		exec(t, s, statement)
	}
	exec(t, s, `UPDATE m_order SET first_line = 'l1', "group" = $1`, awkwardText)
	must(t, s.Write(t.Context(), func(tx *store.Tx) error { return tx.SetSetting(t.Context(), "kept", []byte("sealed")) }))
	appendEvents(t, s, 3)
}

func wantSeed(t *testing.T, s *store.Store) {
	t.Helper()
	if got := texts(t, s, `SELECT "group" FROM m_order JOIN m_line ON m_line.id = first_line`); !slices.Equal(got, []string{awkwardText}) {
		t.Errorf("the records are %q", got)
	}
	if value, err := s.Setting(t.Context(), "kept"); err != nil || string(value) != "sealed" {
		t.Errorf("the sealed setting is %q, %v", value, err)
	}
	if _, err := s.Exec(t.Context(), `INSERT INTO m_line VALUES ('l2', 'absent')`); !errors.Is(err, store.ErrReferenced) {
		t.Errorf("a broken reference gives %v", err)
	}
	_, err := s.VerifyChain(t.Context(), nil)
	must(t, err)
}

func texts(t *testing.T, s *store.Store, query string) []string {
	t.Helper()
	all, err := store.Collect(t.Context(), s, func(row store.Row) (text string, err error) {
		err = row.Scan(&text)
		return text, err
	}, query)
	must(t, err)
	return all
}

// shape also lists the kinds of object that a Postgres backup leaves out, so
// that a migration which adds one fails a test.
func shape(t *testing.T, s *store.Store) []string {
	if s.Dialect() == store.SQLite {
		return texts(t, s, `SELECT name || COALESCE(sql, '') FROM sqlite_schema ORDER BY 1`)
	}
	return texts(t, s, `SELECT concat_ws(' ', table_name, column_name, data_type, collation_name, is_nullable, column_default, is_identity, is_generated)
			FROM information_schema.columns WHERE table_schema = 'gatehouse'
		UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'gatehouse'
		UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'gatehouse'::regnamespace AND contype <> 'n'
		UNION ALL SELECT concat(relname, relkind, reloptions) FROM pg_class WHERE relnamespace = 'gatehouse'::regnamespace
		UNION ALL SELECT proname FROM pg_proc WHERE pronamespace = 'gatehouse'::regnamespace
		UNION ALL SELECT tgname FROM pg_trigger WHERE NOT tgisinternal ORDER BY 1`)
}

// elsewhere is an empty store on the same engine, under the same key.
func elsewhere(t *testing.T, cfg store.Config) store.Config {
	if strings.HasPrefix(cfg.URL, "sqlite") {
		cfg.URL = "sqlite://" + filepath.Join(t.TempDir(), "other.db")
	} else {
		cfg.URL = storetest.Database(t)
	}
	return cfg
}

func backUp(t *testing.T, s *store.Store) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "backup")
	must(t, s.Backup(t.Context(), path, "tester"))
	return path
}

func restore(t *testing.T, cfg store.Config, req store.RestoreRequest) error {
	_, err := store.Restore(t.Context(), cfg, req)
	return err
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

func TestRestoreBringsBackTablesKeysAndChain(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		seed(t, s)
		file := backUp(t, s)
		if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the backup is %v, %v", info, err)
		}
		other := elsewhere(t, cfg)
		must(t, restore(t, other, store.RestoreRequest{File: file}))
		restored := storetest.Open(t, other)
		wantSeed(t, restored)
		if got, want := shape(t, restored), shape(t, s); !slices.Equal(got, want) {
			t.Errorf("the schema is\n%q\nwant\n%q", got, want)
		}
		rows := texts(t, restored, `SELECT payload FROM audit ORDER BY seq`)
		if len(rows) != 5 || !strings.Contains(rows[3], "backup_started") || !strings.Contains(rows[4], "backup_restored") {
			t.Errorf("the log is %q", rows)
		}
		exec(t, restored, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
		wantError(t, restore(t, elsewhere(t, cfg), store.RestoreRequest{File: backUp(t, restored)}), "run a newer gatehouse")
	})
}

func TestRestoreReplacesOnlyAnIdleStoreAndOnlyByForce(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		seed(t, s)
		req := store.RestoreRequest{File: backUp(t, s), Force: true}
		exec(t, s, `CREATE TABLE m_later (id TEXT)`)
		exec(t, s, `UPDATE chain SET generation = 50`)
		wantError(t, restore(t, cfg, req), "in use")
		must(t, s.Close())
		wantError(t, restore(t, cfg, store.RestoreRequest{File: req.File}), "--force")

		must(t, restore(t, cfg, req))
		s = storetest.Open(t, cfg)
		wantSeed(t, s)
		if n := number(t, s, `SELECT generation FROM chain`); n <= 50 {
			t.Errorf("the generation went back to %d", n)
		}
		exec(t, s, `CREATE TABLE m_later (id TEXT)`)
	})
}

func TestBadBackupOrFailedRestoreLeavesTheStoreWhole(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		seed(t, s)
		file := backUp(t, s)
		// This one is sound, and fails at the last step, as its tables exist.
		unfit := storetest.Open(t, elsewhere(t, cfg))
		exec(t, unfit, `DELETE FROM goose_db_version WHERE version_id > 1`)
		must(t, s.Close())
		wantError(t, restore(t, cfg, store.RestoreRequest{File: backUp(t, unfit), Force: true}), "migrate the backup")
		wantError(t, restore(t, store.Config{URL: cfg.URL, SecretKey: strings.Repeat("00", 32)}, store.RestoreRequest{File: file, Force: true}), "not the key of this backup")

		whole, err := os.ReadFile(file)
		must(t, err)
		rapid.Check(t, func(r *rapid.T) {
			at, damaged := rapid.IntRange(0, len(whole)-1).Draw(r, "at"), bytes.Clone(whole)
			switch rapid.SampledFrom([]string{"cut", "flip", "extend"}).Draw(r, "harm") {
			case "cut":
				damaged = damaged[:at]
			case "flip":
				damaged[at] ^= 1
			default:
				damaged = append(damaged, whole[at:]...)
			}
			must(t, os.WriteFile(file, damaged, 0o600))
			if err := restore(t, cfg, store.RestoreRequest{File: file, Force: true}); err == nil || !strings.Contains(err.Error(), "damaged") {
				r.Fatalf("got %v", err)
			}
		})
		s = storetest.Open(t, cfg)
		wantSeed(t, s)
		if n := number(t, s, `SELECT count(*) FROM audit`); n != 4 {
			t.Errorf("the log has %d rows, want 4", n)
		}
	})
}

func TestSQLiteRestoreNeedsTheKeyAndReplacesADamagedFile(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "g.db")
	cfg := store.Config{URL: "sqlite://" + path}
	s := storetest.Open(t, cfg)
	seed(t, s)
	req := store.RestoreRequest{File: backUp(t, s)}
	must(t, s.Backup(t.Context(), req.File, "tester"))
	for _, own := range []string{path, path + "-wal", path + ".key", filepath.Dir(path)} {
		wantError(t, s.Backup(t.Context(), own, "tester"), "name another")
	}
	must(t, s.Close())
	wantError(t, restore(t, elsewhere(t, cfg), req), "copy the key file")

	must(t, os.WriteFile(path, bytes.Repeat([]byte("damage"), 1000), 0o600))
	wantError(t, restore(t, cfg, req), "--force")
	req.Force = true
	must(t, restore(t, cfg, req))
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 2 {
		t.Errorf("the folder holds %v", files)
	}
	wantSeed(t, storetest.Open(t, cfg))
}

// The fixtures hold seed's data at store format 5. They are never made again.
func TestEarlierBackupsStillRestore(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		own, other := "testdata/v1-sqlite.backup", "testdata/v1-postgres.backup"
		if !strings.HasPrefix(cfg.URL, "sqlite") {
			own, other = other, own
		}
		wantError(t, restore(t, cfg, store.RestoreRequest{File: other}), "restore it on")
		must(t, restore(t, cfg, store.RestoreRequest{File: own}))
		s, err := store.OpenExisting(t.Context(), cfg)
		must(t, err)
		wantSeed(t, s)
		if c, err := s.Condition(t.Context()); err != nil || c.Format != c.NewestFormat {
			t.Errorf("got %+v, %v", c, err)
		}
		must(t, s.Close())
		storetest.Open(t, cfg)
	})
}
