package gateway_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/store/storetest"
)

const (
	storeDistance  = 20 * time.Millisecond
	replicaClients = 18
	warmUp         = 3 * time.Second
)

// BenchmarkReplicas has 18 clients on one credential, and a store that is 20 ms away.
// Run it with -benchtime 10s.
func BenchmarkReplicas(b *testing.B) {
	for _, work := range []struct {
		name, tool, args string
		churn            bool
	}{
		{"read", "echo", `{}`, false},
		{"read while sessions end", "echo", `{}`, true},
		{"lead__get", "lead__get", `{"id":"%s"}`, false},
		{"lead__create", "lead__create", `{"title":"Bolts"}`, false},
	} {
		for _, n := range []int{1, 3} {
			b.Run(fmt.Sprintf("%s/replicas=%d", work.name, n), func(b *testing.B) {
				database := storetest.Database(b)
				near := newOffice(b, database)
				token, other := near.crmToken(), near.crmToken()
				args := work.args
				if work.tool == "lead__get" {
					args = fmt.Sprintf(args, near.createLead(token))
				}
				var replicas []*rig
				for range n {
					replicas = append(replicas, startOffice(b, distant(b, database)))
				}
				if work.churn {
					defer keepBusy(1, func(int) { _, end := replicas[0].session(other); end() })()
				}
				var calls atomic.Int64
				stop := keepBusy(replicaClients, func(client int) {
					if a := replicas[client%n].call(token, work.tool, args); a.status != http.StatusOK || a.Result.IsError || a.Error.Code != 0 {
						b.Errorf("%d %s", a.status, a.body)
					}
					calls.Add(1)
				})
				time.Sleep(warmUp) // each connection prepares its statements
				before := calls.Load()
				for b.Loop() {
					time.Sleep(100 * time.Millisecond)
				}
				b.ReportMetric(float64(calls.Load()-before)/b.Elapsed().Seconds(), "calls/s")
				stop()
				if _, err := near.store.VerifyChain(b.Context(), nil); err != nil {
					b.Error(err)
				}
			})
		}
	}
}

// BenchmarkBesideAFlood reports the slowest of another credential's reads, and of /ready.
func BenchmarkBesideAFlood(b *testing.B) {
	measure := func(b *testing.B, r *rig, clients int, name, args string, release func()) {
		flooder, reader := r.crmToken(), r.crmToken()
		stop := keepBusy(clients, func(int) { r.call(flooder, name, args) })
		time.Sleep(warmUp)
		var reads, probes []time.Duration
		for b.Loop() {
			start := time.Now()
			r.want(r.call(reader, "product__list", `{"limit":1}`), http.StatusOK, `"ok"`)
			read := time.Now()
			r.want(r.send(httptest.NewRequest(http.MethodGet, "/ready", nil), ""), http.StatusOK)
			reads, probes = append(reads, read.Sub(start)), append(probes, time.Since(read))
		}
		b.ReportMetric(slices.Max(reads).Seconds()*1000, "worst-read-ms")
		b.ReportMetric(slices.Max(probes).Seconds()*1000, "worst-ready-ms")
		release()
		stop()
	}
	b.Run("48 creates on a distant store", func(b *testing.B) {
		database := storetest.Database(b)
		newOffice(b, database)
		measure(b, startOffice(b, distant(b, database)), 48, "lead__create", `{"title":"Bolts"}`, func() {})
	})
	b.Run("8 creates on a locked table", func(b *testing.B) {
		database := storetest.Database(b)
		r := newOffice(b, database)
		measure(b, r, 8, "lead__create", `{"title":"Bolts"}`, r.lockTables(database, `LOCK `+leadTable))
	})
	b.Run("128 text searches on SQLite", func(b *testing.B) {
		r := newOffice(b, "sqlite://"+filepath.Join(b.TempDir(), "gatehouse.db"))
		token := r.crmToken()
		rows := marshal(slices.Repeat([]map[string]string{{"title": "Bolts and nuts for the new hall"}}, 1000))
		for range 200 {
			r.want(r.call(token, "lead__bulk_create", `{"rows":`+rows+`}`), http.StatusOK, `"ok"`)
		}
		const search = `{"filter":[{"field":"title","op":"contains","value":"zebra"}]}`
		r.want(r.call(token, "lead__list", search), http.StatusOK, `"ok"`)
		measure(b, r, 128, "lead__list", search, func() {})
	})
}

// keepBusy has each of n goroutines repeat work until stop is called.
func keepBusy(n int, work func(worker int)) (stop func()) {
	var stopped atomic.Bool
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() {
			for !stopped.Load() {
				work(i)
			}
		})
	}
	return func() {
		stopped.Store(true)
		running.Wait()
	}
}

// distant returns an address at which everything sent to a database arrives storeDistance later.
func distant(t testing.TB, database string) string {
	return proxyPostgres(t, database, "sslmode=disable", forwarding(func(client, server net.Conn) {
		type packet struct {
			due  time.Time
			data []byte
		}
		travelling := make(chan packet, 1024)
		go func() {
			defer close(travelling)
			for buffer := make([]byte, 1<<16); ; {
				n, err := client.Read(buffer)
				if err != nil {
					return
				}
				travelling <- packet{time.Now().Add(storeDistance), slices.Clone(buffer[:n])}
			}
		}()
		for p := range travelling {
			time.Sleep(time.Until(p.due))
			_, _ = server.Write(p.data) // the other direction ends the connection
		}
	}))
}
