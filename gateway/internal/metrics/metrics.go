// Package metrics declares what the gateway tells Prometheus. Every label
// takes its values from a fixed set or from the installed tools, never from a
// request.
package metrics

import (
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/gatehouse/gatehouse/store"
)

// Metrics belong to one gateway.
type Metrics struct {
	Registry *prometheus.Registry

	Calls          *prometheus.CounterVec   // provider, tool, outcome
	CallSeconds    *prometheus.HistogramVec // provider, tool
	Denials        *prometheus.CounterVec   // provider, rule
	AuthFailures   *prometheus.CounterVec   // reason
	CatalogErrors  *prometheus.CounterVec   // provider
	MemoryWaits    *prometheus.CounterVec   // limit
	MemoryRefusals *prometheus.CounterVec   // limit
	RateLimited    prometheus.Counter
	CommitSeconds  prometheus.Histogram
	CommitErrors   prometheus.Counter
	StoreRefusals  prometheus.Counter
}

// The reasons of AuthFailures.
const (
	BadToken    = "token"
	BadOrigin   = "origin"
	BadSignIn   = "sign_in"
	BadOperator = "operator_token"
)

// New registers the gateway's metrics, and those of the Go runtime.
func New(version string, s *store.Store) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	buckets := []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 30}
	m := &Metrics{
		Registry: registry,
		Calls: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gatehouse_tool_calls_total", Help: "Tool calls, by outcome.",
		}, []string{"provider", "tool", "outcome"}),
		CallSeconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "gatehouse_tool_call_duration_seconds", Help: "Time from a call's arrival at the dispatcher to its answer.", Buckets: buckets,
		}, []string{"provider", "tool"}),
		Denials: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gatehouse_denials_total", Help: "Denied calls, by rule.",
		}, []string{"provider", "rule"}),
		AuthFailures: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gatehouse_auth_failures_total", Help: "Requests refused for their token, origin or password.",
		}, []string{"reason"}),
		CatalogErrors: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gatehouse_catalog_errors_total", Help: "Times that a provider could not list its tools, and was left out.",
		}, []string{"provider"}),
		MemoryWaits: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gatehouse_memory_waits_total", Help: "Times that a request waited for memory, by the limit that was in its way.",
		}, []string{"limit"}),
		MemoryRefusals: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gatehouse_memory_refusals_total", Help: "Requests refused for memory, by the limit that was in their way.",
		}, []string{"limit"}),
		RateLimited: with.NewCounter(prometheus.CounterOpts{
			Name: "gatehouse_rate_limited_total", Help: "Requests refused by the rate limit.",
		}),
		CommitSeconds: with.NewHistogram(prometheus.HistogramOpts{
			Name: "gatehouse_audit_commit_duration_seconds", Help: "Time to commit one group of audit rows.", Buckets: buckets,
		}),
		StoreRefusals: with.NewCounter(prometheus.CounterOpts{
			Name: "gatehouse_store_connection_refusals_total", Help: "Calls that got no turn at the store's connections.",
		}),
		CommitErrors: with.NewCounter(prometheus.CounterOpts{
			Name: "gatehouse_audit_commit_errors_total", Help: "Groups of audit rows that could not be committed.",
		}),
	}
	for _, reason := range []string{BadToken, BadOrigin, BadSignIn, BadOperator} {
		m.AuthFailures.WithLabelValues(reason) // a rate needs the series before its first event
	}
	with.NewGauge(prometheus.GaugeOpts{
		Name: "gatehouse_build_info", Help: "The running version.",
		ConstLabels: prometheus.Labels{"version": version, "goversion": runtime.Version()},
	}).Set(1)
	m.Gauge("gatehouse_store_connections_in_use", "Busy connections of the store's read pool.",
		func() float64 { return float64(s.Stats().InUse) })
	m.Gauge("gatehouse_store_connections_max", "Size of the store's read pool.",
		func() float64 { return float64(s.Stats().MaxOpenConnections) })
	return m
}

// Gauge adds a value that is read at each scrape.
func (m *Metrics) Gauge(name, help string, read func() float64) {
	m.Registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read))
}
