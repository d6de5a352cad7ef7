package catalog

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// storeReader reads the store for its catalog, as the business and SQL providers do.
type storeReader struct{ store *store.Store }

func (storeReader) Name() string { return "reader" }

func (r storeReader) Catalog(ctx context.Context) (*tool.Catalog, error) {
	_, err := r.store.Generation(ctx)
	return &tool.Catalog{}, err
}

func TestTheCatalogLoadsOutsideItsCallersShare(t *testing.T) {
	s := storetest.Open(t, store.Config{URL: "sqlite://" + filepath.Join(t.TempDir(), "gatehouse.db")})
	flood, release := store.OnBehalfOf(t.Context(), "flood"), make(chan struct{})
	var reading sync.WaitGroup
	defer reading.Wait()
	defer close(release)
	const share = 4
	for range share {
		holding := make(chan struct{})
		reading.Go(func() {
			_ = s.Query(flood, `SELECT 1`, nil, func(store.Row) error { close(holding); <-release; return nil })
		})
		<-holding
	}
	loader := &Loader{Store: s, Providers: []tool.Provider{storeReader{s}}, Metrics: metrics.New("test", s), Log: slog.Default()}
	if c, err := loader.Load(flood); err != nil || !c.Complete() {
		t.Errorf("the provider is left out: %v", err)
	}
}
