package postgres

import (
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
)

// Collector reports the use of each database's pool.
func (p *Provider) Collector() prometheus.Collector {
	desc := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("gatehouse_sql_pool_"+name, help, append([]string{"database"}, labels...), nil)
	}
	return &poolCollector{
		provider:    p,
		connections: desc("connections", "Open connections to a target database.", "state"),
		limit:       desc("max_connections", "The most connections that the pool opens."),
		waits:       desc("waits_total", "Statements that found no idle connection."),
		waited:      desc("wait_seconds_total", "Time spent waiting for a connection."),
	}
}

type poolCollector struct {
	provider                          *Provider
	connections, limit, waits, waited *prometheus.Desc
}

func (c *poolCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{c.connections, c.limit, c.waits, c.waited} {
		out <- desc
	}
}

func (c *poolCollector) Collect(out chan<- prometheus.Metric) {
	for _, db := range c.provider.current.Load().databases {
		var stat *pgxpool.Stat
		err := db.pool.Use(func(pool *pgexec.Pool) error {
			stat = pool.Stat()
			return nil
		})
		if err != nil {
			continue
		}
		out <- prometheus.MustNewConstMetric(c.connections, prometheus.GaugeValue, float64(stat.AcquiredConns()), db.name, "in_use")
		out <- prometheus.MustNewConstMetric(c.connections, prometheus.GaugeValue, float64(stat.IdleConns()), db.name, "idle")
		out <- prometheus.MustNewConstMetric(c.limit, prometheus.GaugeValue, float64(stat.MaxConns()), db.name)
		out <- prometheus.MustNewConstMetric(c.waits, prometheus.CounterValue, float64(stat.EmptyAcquireCount()), db.name)
		out <- prometheus.MustNewConstMetric(c.waited, prometheus.CounterValue, stat.EmptyAcquireWaitTime().Seconds(), db.name)
	}
}
