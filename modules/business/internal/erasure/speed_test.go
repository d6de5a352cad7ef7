package erasure_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/erasure"
	"github.com/gatehouse/gatehouse/modules/business/internal/history"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/schema"
	"github.com/gatehouse/gatehouse/modules/business/internal/schema/schematest"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// BenchmarkFollow erases a party and rolls that back, as a preview does. The party has
// some leads, and the history has those of others that were deleted.
func BenchmarkFollow(b *testing.B) {
	for _, engine := range []string{"sqlite", "postgres"} {
		for _, size := range []struct{ own, deleted int }{{5000, 0}, {10, 50_000}} {
			b.Run(fmt.Sprintf("%s/own=%d/deleted=%d", engine, size.own, size.deleted), func(b *testing.B) {
				cfg := store.Config{URL: "sqlite://" + filepath.Join(b.TempDir(), "gatehouse.db"), SecretKey: strings.Repeat("5a", 32)}
				if engine == "postgres" {
					cfg.URL = storetest.Database(b)
				}
				s := storetest.Open(b, cfg)
				benchmarkFollow(b, history.Log{Store: s, Set: schematest.Install(b, s)}, size.own, size.deleted)
			})
		}
	}
}

func benchmarkFollow(b *testing.B, log history.Log, own, deleted int) {
	ctx, cancel := context.WithTimeout(b.Context(), 10*time.Minute)
	defer cancel()
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	party, lead := log.Set.Model("party"), log.Set.Model("lead")
	must(schema.Annotate(ctx, log.Store, log.Set))
	var id string
	must(log.Store.Write(ctx, func(tx *store.Tx) error {
		w := record.NewWriter(tx, log.Store.Now())
		row, err := w.Create(ctx, party, record.Input{Values: model.Record{"name": "Pat Example", "email": "pat@example.com"}})
		must(err)
		id = row.Values[model.ID].(string)
		for range own {
			_, err = w.Create(ctx, lead, record.Input{Values: model.Record{"title": "Roof", "party_id": id}})
			must(err)
		}
		changes := w.Changes()
		for i := range deleted {
			changes = append(changes, record.Change{Model: lead, Before: model.Record{
				model.ID: fmt.Sprint(i), model.CreatedAt: "", model.Version: int64(1), "title": "Gate", "party_id": "another", "contact_email": "sam@example.com",
			}})
		}
		return log.Add(ctx, tx, history.Write{ID: "setup"}, changes)
	}))
	rolledBack := errors.New("rolled back")
	for b.Loop() {
		err := log.Store.Write(ctx, func(tx *store.Tx) error {
			w := record.NewWriter(tx, log.Store.Now())
			_, err := w.Act(ctx, party, party.Action("erase"), id, nil)
			must(err)
			found, err := erasure.Follow(ctx, tx, log, w)
			if must(err); len(found) != 1+own {
				b.Fatalf("found %d records, want %d", len(found), 1+own)
			}
			return rolledBack
		})
		if !errors.Is(err, rolledBack) {
			b.Fatal(err)
		}
	}
}
