package catalog

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// askTimeout bounds one provider's answer, for which calls wait.
const askTimeout = 10 * time.Second

// A Loader asks the providers for their catalogs. One that fails is left out,
// with its groups, so that the others go on working. It is safe for concurrent use.
type Loader struct {
	Store     *store.Store
	Providers []tool.Provider
	Metrics   *metrics.Metrics
	Log       *slog.Logger

	mu     sync.Mutex
	latest *Catalog

	// failures has the last error of each provider that is left out, by its index.
	failures map[int]string
}

// Load returns the same catalog as last time if no provider has changed. It
// fails only if the store is down, or ctx has ended.
func (l *Loader) Load(ctx context.Context) (*Catalog, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var parts []part
	errs := map[int]error{}
	for i, p := range l.Providers {
		offered, err := Ask(ctx, p)
		if err == nil {
			parts = append(parts, part{p.Name(), offered})
			continue
		}
		// A client keeps a list of tools, so it must get none that an outage has cut short.
		if _, err := l.Store.Generation(ctx); err != nil {
			return nil, err
		}
		errs[i] = err
	}
	l.report(errs)
	if l.latest == nil || !slices.Equal(parts, l.latest.parts) {
		l.latest = merge(parts, len(errs) == 0, l.Log)
	}
	return l.latest, nil
}

// Ask returns one provider's catalog.
func Ask(ctx context.Context, p tool.Provider) (*tool.Catalog, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	offered, err := contract.Guard(func() (*tool.Catalog, error) { return p.Catalog(ctx) })
	if err == nil && offered == nil {
		err = errors.New("its Catalog returned nil")
	}
	return offered, err
}

// report counts every failure, and logs one that is new.
func (l *Loader) report(errs map[int]error) {
	before := l.failures
	l.failures = map[int]string{}
	for i, p := range l.Providers {
		count := l.Metrics.CatalogErrors.WithLabelValues(p.Name()) // a rate needs the series before its first event
		last, failed := before[i]
		err := errs[i]
		if err == nil {
			if failed {
				l.Log.Info("a provider lists its tools again", "provider", p.Name())
			}
			continue
		}
		count.Inc()
		l.failures[i], _, _ = strings.Cut(err.Error(), "\n") // the stack of a panic differs each time
		if !failed || last != l.failures[i] {
			l.Log.Error("a provider is left out until it can list its tools", "provider", p.Name(), "error", err)
		}
	}
}
