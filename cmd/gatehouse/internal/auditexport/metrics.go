package auditexport

import (
	"context"
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gatehouse/gatehouse/store"
)

type metrics struct {
	sent, shortened, errors prometheus.Counter
	lag                     prometheus.GaugeFunc
}

func newMetrics(s *store.Store) metrics {
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return metrics{
		sent:      counter("gatehouse_audit_export_rows_total", "Audit rows that the collector took from this replica."),
		shortened: counter("gatehouse_audit_export_shortened_total", "Audit rows that the collector took only without their payload."),
		errors:    counter("gatehouse_audit_export_errors_total", "Tries to send audit rows that failed."),
		lag: prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "gatehouse_audit_export_lag_seconds", Help: "Age of the oldest audit row that no replica has sent.",
		}, func() float64 { return lagSeconds(s) }),
	}
}

// lagSeconds is NaN while the store is down, and lets the scrape go on.
func lagSeconds(s *store.Store) float64 {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	switch position, err := PositionOf(ctx, s); {
	case err != nil:
		return math.NaN()
	case position.Waiting == 0:
		return 0
	default:
		return max(0, s.Now().Sub(position.OldestWaiting).Seconds())
	}
}

// Collectors are for /metrics.
func (e *Exporter) Collectors() []prometheus.Collector {
	return []prometheus.Collector{e.metrics.sent, e.metrics.shortened, e.metrics.errors, e.metrics.lag}
}
