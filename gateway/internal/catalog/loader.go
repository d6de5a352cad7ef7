package catalog

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

const (
	// askTimeout bounds one provider's answer, for which calls wait.
	askTimeout = 5 * time.Second

	// slowFailure is how long a provider may take to fail, and still be waited for next time.
	slowFailure = 250 * time.Millisecond
)

// A Loader asks the providers for their catalogs. One that fails is left out,
// with its groups, so that the others go on working. It is safe for concurrent use.
type Loader struct {
	Store     *store.Store
	Providers []tool.Provider
	Metrics   *metrics.Metrics
	Log       *slog.Logger

	mu     sync.Mutex
	latest *Catalog

	// failures has the providers that are left out, by their index.
	failures map[int]failure
}

type failure struct {
	err error

	// slow says that only Retry asks the provider.
	slow bool
}

// Load returns the same catalog as last time if no provider has changed. It
// fails only if the store is down, or ctx has ended.
func (l *Loader) Load(ctx context.Context) (*Catalog, error) {
	ctx = store.OnBehalfOf(ctx, "") // all callers wait for it, so it must not wait for one's share
	l.mu.Lock()
	defer l.mu.Unlock()
	var parts []part
	failures := map[int]failure{}
	for i, p := range l.Providers {
		if l.failures[i].slow {
			failures[i] = l.failures[i]
			continue
		}
		start := time.Now()
		offered, err := Ask(ctx, p)
		if err == nil {
			parts = append(parts, part{p.Name(), offered})
			continue
		}
		failures[i] = failure{err, time.Since(start) > slowFailure}
		// A client keeps a list of tools, so it must get none that an outage has cut short.
		if _, err := l.Store.Generation(ctx); err != nil {
			return nil, err
		}
	}
	l.report(failures)
	l.failures = failures
	if l.latest == nil || !slices.Equal(parts, l.latest.parts) {
		l.latest = merge(parts, len(failures) == 0, l.Log)
	}
	return l.latest, nil
}

// Retry is Load, but first gives the slow providers another chance, while no call
// waits. Only one goroutine may use it.
func (l *Loader) Retry(ctx context.Context) (*Catalog, error) {
	l.mu.Lock()
	failures := maps.Clone(l.failures)
	l.mu.Unlock()
	for i, f := range failures {
		if !f.slow {
			continue
		}
		if _, err := Ask(ctx, l.Providers[i]); err == nil {
			l.mu.Lock()
			l.failures[i] = failure{err: f.err}
			l.mu.Unlock()
		}
	}
	return l.Load(ctx)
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
func (l *Loader) report(failures map[int]failure) {
	for i, p := range l.Providers {
		count := l.Metrics.CatalogErrors.WithLabelValues(p.Name()) // a rate needs the series before its first event
		before, now := l.failures[i].err, failures[i].err
		if now == nil {
			if before != nil {
				l.Log.Info("a provider lists its tools again", "provider", p.Name())
			}
			continue
		}
		count.Inc()
		if before == nil || firstLine(before) != firstLine(now) {
			l.Log.Error("a provider is left out until it can list its tools", "provider", p.Name(), "error", now)
		}
	}
}

// firstLine leaves out the stack of a panic, which differs each time.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
