// Package schematest gives tests a store with business modules in it.
package schematest

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/gatehouse/gatehouse/modules/business/internal/bundled"
	"github.com/gatehouse/gatehouse/modules/business/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/schema"
	"github.com/gatehouse/gatehouse/store"
)

// Install puts the five default modules and files into an empty store, in one
// step and without audit rows.
func Install(t testing.TB, s *store.Store, files ...manifest.File) *model.Set {
	t.Helper()
	files = slices.Clone(files)
	for _, id := range bundled.Defaults() {
		files = append(files, manifest.File{Name: id + ".toml", Text: bundled.Files()[id]})
	}
	set, err := manifest.Load(files)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err = s.Write(ctx, func(tx *store.Tx) error {
		for _, file := range files {
			var head struct{ Module struct{ ID, Version string } }
			if err := toml.Unmarshal([]byte(file.Text), &head); err != nil {
				return err
			}
			m := store.InstalledModule{ID: head.Module.ID, Provider: "business", Version: head.Module.Version, Manifest: file.Text, Active: true, InstalledAt: s.Now()}
			if err := tx.PutModule(ctx, m); err != nil {
				return err
			}
		}
		tx.Invalidate()
		_, err := schema.Apply(ctx, tx, set, set.Modules[0], store.InstalledModule{}, s.Now())
		return err
	})
	if err != nil {
		t.Fatalf("install the modules: %v", err)
	}
	return set
}

// Input lets a test give a whole number to a decimal field.
func Input(m *model.Model, values model.Record, lines []model.Record) record.Input {
	in := record.Input{Values: maps.Clone(values), Lines: slices.Clone(lines)}
	for name, v := range values {
		if f := m.Field(name); f != nil && f.Kind == model.Decimal {
			if parsed, err := f.Parse(v); err == nil {
				in.Values[name] = parsed
			}
		}
	}
	for i, line := range lines {
		if m.Lines != nil {
			in.Lines[i] = Input(m.Lines, line, nil).Values
		}
	}
	return in
}
