package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

type gauges struct{ rssMiB, heapMiB, goroutines float64 }

// soak runs every case at once, on the default store.
func (b *bench) soak(ctx context.Context) error {
	const readings, clientsPerCase = 20, 2
	if err := b.addGatehouse(ctx, gatehouseSetup{name: sqliteTarget, binary: b.gatehouse}); err != nil {
		return err
	}
	t := b.targets[0]
	var l load
	defer l.close()
	for _, w := range workloads() {
		if err := l.add(ctx, t, w, clientsPerCase); err != nil {
			return err
		}
	}

	fmt.Fprintf(b.out, "\n%8s %8s %8s %9s %11s\n", "time", "calls/s", "RSS MiB", "heap MiB", "goroutines")
	var all []gauges
	start := time.Now()
	for range readings {
		latencies, elapsed, err := l.run(ctx, b.options.soak/readings)
		if err != nil {
			return err
		}
		g, err := scrape(ctx, t.server.addr)
		if err != nil {
			return err
		}
		all = append(all, g)
		fmt.Fprintf(b.out, "%8s %8.0f %8.0f %9.0f %11.0f\n",
			time.Since(start).Round(time.Second), summarize(latencies, elapsed).rate, g.rssMiB, g.heapMiB, g.goroutines)
	}

	// The first quarter is the warm-up.
	change := func(name string, of func(gauges) float64) {
		fmt.Fprintf(b.out, "%s: %.0f, then %.0f\n", name, median(all[readings/4:readings/2], of), median(all[readings*3/4:], of))
	}
	fmt.Fprintln(b.out, "\nMedians of the second quarter and of the last:")
	change("RSS MiB", func(g gauges) float64 { return g.rssMiB })
	change("heap MiB", func(g gauges) float64 { return g.heapMiB })
	change("goroutines", func(g gauges) float64 { return g.goroutines })
	return nil
}

func scrape(ctx context.Context, addr string) (g gauges, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr+"/metrics", nil)
	if err != nil {
		return g, err
	}
	response, err := (&http.Client{Timeout: callTimeout}).Do(request)
	if err != nil {
		return g, err
	}
	defer func() { _ = response.Body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return g, fmt.Errorf("read /metrics (%s): %w", response.Status, err)
	}
	gauge := func(name string) float64 {
		for _, metric := range families[name].GetMetric() {
			return metric.GetGauge().GetValue()
		}
		err = fmt.Errorf("/metrics lacks %s", name)
		return 0
	}
	g = gauges{gauge("process_resident_memory_bytes") / (1 << 20), gauge("go_memstats_heap_inuse_bytes") / (1 << 20), gauge("go_goroutines")}
	return g, err
}
