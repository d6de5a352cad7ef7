package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/modules/business/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func module(id, version string, parts ...string) string {
	return fmt.Sprintf("[module]\nid = %q\nversion = %q\n%s\n", id, version, strings.Join(parts, "\n"))
}

func keys(text string) string { return strings.ReplaceAll(text, "; ", "\n") }

func table(name, rest string) string {
	return fmt.Sprintf("[[model]]\nname = %q\ndescription = 'A record.'\n%s", name, keys(rest))
}

func field(name, rest string) string {
	if !strings.Contains(rest, "class") {
		rest += "; class = 'none'"
	}
	return fmt.Sprintf("[[model.field]]\nname = %q\ndescription = 'A value.'\n%s", name, keys(rest))
}

func extension(of, name, rest string) string {
	return fmt.Sprintf("[[extend]]\nmodel = %q\n%s", of, strings.Replace(field(name, rest), "model.", "extend.", 1))
}

func migration(version, rest string) string {
	return fmt.Sprintf("[[migration]]\nversion = %q\n%s", version, keys(rest))
}

type fixture struct {
	*testing.T
	store    *store.Store
	registry *registry.Registry
}

func eachStore(t *testing.T, test func(fixture)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) { test(open(t, cfg)) })
}

func open(t *testing.T, cfg store.Config) fixture {
	s := storetest.Open(t, cfg)
	return fixture{t, s, registry.New(s, map[string]registry.Host{"business": business.Installer{}})}
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) wantWords(got any, words ...string) {
	f.Helper()
	for _, word := range words {
		if text := fmt.Sprint(got); !strings.Contains(text, word) {
			f.Errorf("want %q in: %s", word, text)
		}
	}
}

// installs checks for words in the plan.
func (f fixture) installs(text string, words ...string) {
	f.Helper()
	plan, err := f.registry.Install(f.Context(), "alice", registry.Source{Name: "test.toml", Text: text})
	f.must(err)
	f.wantWords(plan.Changes[0].Steps, words...)
}

func (f fixture) upgrades(text string, words ...string) {
	f.Helper()
	plan, err := f.registry.Upgrade(f.Context(), "alice", registry.Source{Name: "test.toml", Text: text})
	f.must(err)
	f.wantWords(plan.Changes[0].Steps, words...)
}

func (f fixture) uninstalls(id string) {
	f.Helper()
	_, err := f.registry.Uninstall(f.Context(), "alice", id)
	f.must(err)
}

func (f fixture) refuses(action registry.Action, text string, words ...string) {
	f.Helper()
	change := f.registry.Install
	if action == registry.Upgrade {
		change = f.registry.Upgrade
	}
	_, err := change(f.Context(), "alice", registry.Source{Name: "test.toml", Text: text})
	f.wantWords(err, words...)
}

// write runs the engine on a model as it is installed now.
func (f fixture) write(name string, do func(*record.Writer, *model.Model) error) error {
	f.Helper()
	rows, err := store.Modules(f.Context(), f.store)
	f.must(err)
	var files []manifest.File
	for _, row := range rows {
		if row.Active {
			files = append(files, manifest.File{Name: row.ID, Text: row.Manifest})
		}
	}
	set, err := manifest.Load(files)
	f.must(err)
	return f.store.Write(f.Context(), func(tx *store.Tx) error { return do(record.NewWriter(tx, f.store.Now()), set.Model(name)) })
}

func (f fixture) create(name string, values model.Record, lines ...model.Record) (id string) {
	f.Helper()
	f.must(f.write(name, func(w *record.Writer, m *model.Model) error {
		row, err := w.Create(f.Context(), m, record.Input{Values: values, Lines: lines})
		id, _ = row.Values[model.ID].(string)
		return err
	}))
	return id
}

// wantColumn checks the sorted values of one column.
func (f fixture) wantColumn(name, column, want string) {
	f.Helper()
	got, err := store.Collect(f.Context(), f.store, func(row store.Row) (v any, err error) {
		err = row.Scan(&v)
		return v, err
	},
		`SELECT `+column+` FROM m_`+name+` ORDER BY 1 NULLS LAST`)
	f.must(err)
	if fmt.Sprint(got) != "["+want+"]" {
		f.Errorf("%s.%s is %v; want [%s]", name, column, got, want)
	}
}
