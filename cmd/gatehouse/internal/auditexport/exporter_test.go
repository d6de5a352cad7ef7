package auditexport

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel/sdk/resource"
	logservice "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/otlp"
	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/otlp/otlptest"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const timeout = time.Minute

type fixture struct {
	*testing.T
	clock     *storetest.Clock
	store     *store.Store
	collector *otlptest.Collector
}

func eachStore(t *testing.T, test func(f fixture)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		clock := &storetest.Clock{}
		cfg.Now = clock.Now
		f := fixture{t, clock, storetest.Open(t, cfg), otlptest.New(t)}
		// A cursor that is there already adds no row to those that a test writes.
		_, err := f.store.Exec(t.Context(), `INSERT INTO audit_cursor VALUES (1, '0', '', 0)`)
		f.must(err)
		test(f)
	})
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) exporter() *Exporter {
	return f.exporterTo(f.collector.HTTPURL+"/v1/logs", otlp.HTTP)
}

func (f fixture) exporterTo(address string, protocol otlp.Protocol) *Exporter {
	f.Helper()
	u, err := url.Parse(address)
	f.must(err)
	client, err := otlp.NewLogClient(otlp.Destination{URL: u, Protocol: protocol, Timeout: timeout}, resource.Empty())
	f.must(err)
	f.Cleanup(func() { f.must(client.Close()) })
	e, err := New(f.Context(), Config{Store: f.store, Client: client, Log: slog.New(slog.DiscardHandler), Timeout: timeout})
	f.must(err)
	return e
}

// write commits a row for each text, and returns their ids.
func (f fixture) write(texts ...string) (ids []string) {
	f.Helper()
	var events []*store.Event
	for _, text := range texts {
		events = append(events, store.NewEvent(store.Attempted, "sam", map[string]string{"sql_raw": text}))
	}
	f.must(f.store.Append(f.Context(), func(int64) []*store.Event { return events }))
	for _, e := range events {
		ids = append(ids, e.ID)
	}
	return ids
}

func (f fixture) wantSent(want []string) {
	f.Helper()
	var got []string
	for _, record := range f.collector.Received().Logs {
		got = append(got, otlptest.Attribute(record.GetAttributes(), "log.record.uid").GetStringValue())
	}
	if !slices.Equal(got, want) {
		f.Fatalf("got %d rows %.200s\nwant %d rows %.200s", len(got), strings.Join(got, " "), len(want), strings.Join(want, " "))
	}
}

func (f fixture) wantShortened(want ...int) {
	f.Helper()
	var got []int
	for i, record := range f.collector.Received().Logs {
		if otlptest.Attribute(record.GetAttributes(), "gatehouse.audit.shortened").GetBoolValue() {
			got = append(got, i)
			if body := record.GetBody().GetStringValue(); !strings.Contains(body, `"payload":null`) {
				f.Errorf("a shortened row is %.300s", body)
			}
		}
	}
	if !slices.Equal(got, want) {
		f.Errorf("the rows %v are shortened, want %v", got, want)
	}
}

// sendPastRefusals wants a row to be refused until it is shortened.
func (f fixture) sendPastRefusals(e *Exporter) {
	f.Helper()
	for range maxRefusals - 1 {
		if _, refused := errors.AsType[*otlp.RefusedError](e.sendWaiting(f.Context())); !refused {
			f.Fatal("no row was refused")
		}
	}
	f.must(e.sendWaiting(f.Context()))
}

func answering(status int, headers ...string) otlptest.Gate {
	return func(w http.ResponseWriter, _ []*logspb.LogRecord) bool {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte("<p>Sign in</p>"))
		return false
	}
}

func TestRowsGoInOrderFromTheOldestAndAfterARestart(t *testing.T) {
	eachStore(t, func(f fixture) {
		ids := f.write(slices.Repeat([]string{"SELECT 1"}, 2*maxBatchRows+7)...)
		f.must(f.exporter().sendWaiting(f.Context()))
		f.wantSent(ids)

		traced := &store.Event{Type: store.Decided, User: "sam", TraceID: strings.Repeat("ab", 16), Payload: []byte(`{}`)}
		f.must(f.store.Append(f.Context(), func(int64) []*store.Event { return []*store.Event{traced} }))
		f.must(f.exporter().sendWaiting(f.Context()))
		f.wantSent(append(ids, traced.ID))

		records := f.collector.Received().Logs
		for i, record := range records {
			if seq := otlptest.Attribute(record.GetAttributes(), "gatehouse.audit.seq").GetIntValue(); seq != int64(i+1) {
				f.Fatalf("row %d has the seq %d", i+1, seq)
			}
		}
		last := records[len(ids)]
		body, err := json.Marshal(traced)
		f.must(err)
		if last.GetBody().GetStringValue() != string(body) || hex.EncodeToString(last.GetTraceId()) != traced.TraceID || last.GetTimeUnixNano() != uint64(traced.Time)*1e6 {
			f.Errorf("got %v for %s", last, body)
		}
	})
}

func TestNoFailureLosesOrShortensARow(t *testing.T) {
	eachStore(t, func(f fixture) {
		e := f.exporter()
		var ids []string
		for _, gate := range []otlptest.Gate{
			answering(400), answering(401), answering(404), answering(413), answering(429), answering(500), answering(503),
			answering(302, "Location", "/v1/logs"), answering(200, "Content-Type", "text/html"),
			func(http.ResponseWriter, []*logspb.LogRecord) bool { panic(http.ErrAbortHandler) },
		} {
			waiting := f.write("a", "b", "c")
			f.collector.SetGate(gate)
			for range maxRefusals + 1 {
				if e.sendWaiting(f.Context()) == nil {
					f.Fatalf("after %d rows, a failure passed for a success", len(ids))
				}
			}
			f.clock.Advance(time.Minute)
			if position, err := PositionOf(f.Context(), f.store); err != nil || position.Waiting != 3 || lagSeconds(f.store) < 60 {
				f.Errorf("got %+v, %v and a lag of %v", position, err, lagSeconds(f.store))
			}
			f.collector.SetGate(nil)
			f.must(e.sendWaiting(f.Context()))
			ids = append(ids, waiting...)
			f.wantSent(ids)
		}
		f.wantShortened()
		if lag := lagSeconds(f.store); lag != 0 {
			f.Errorf("the lag is %v", lag)
		}
	})
}

func TestThePauseGrowsAndHeedsTheCollector(t *testing.T) {
	eachStore(t, func(f fixture) {
		f.write("a")
		e := f.exporter()
		for _, c := range []struct {
			retryAfter string
			failures   int
			want       time.Duration
		}{{"", 1, time.Second}, {"", 3, 4 * time.Second}, {"soon", 1000, maxBackoff}, {"90", 1, 90 * time.Second}, {"86400", 1, maxRetryAfter}} {
			f.collector.SetGate(answering(429, "Retry-After", c.retryAfter))
			if got := pauseAfter(e.sendWaiting(f.Context()), c.failures); got != c.want {
				f.Errorf("%+v: got %v", c, got)
			}
		}
	})
}

func TestARowThatTheCollectorRefusesGoesWithoutItsPayload(t *testing.T) {
	refusals := map[string]func(http.ResponseWriter){
		"too large": func(w http.ResponseWriter) { w.WriteHeader(http.StatusRequestEntityTooLarge) },
		"partial success": func(w http.ResponseWriter) {
			answer, _ := proto.Marshal(&logservice.ExportLogsServiceResponse{PartialSuccess: &logservice.ExportLogsPartialSuccess{RejectedLogRecords: 1}})
			w.Header().Set("Content-Type", "application/x-protobuf")
			_, _ = w.Write(answer)
		},
	}
	for name, refuse := range refusals {
		t.Run(name, func(t *testing.T) {
			eachStore(t, func(f fixture) {
				f.collector.SetGate(func(w http.ResponseWriter, records []*logspb.LogRecord) bool {
					bad := slices.ContainsFunc(records, func(r *logspb.LogRecord) bool { return strings.Contains(r.GetBody().GetStringValue(), "unwanted") })
					if bad {
						refuse(w)
					}
					return !bad
				})
				ids := f.write("a", "b", "c", "d", "e", "unwanted", "f", "g", "h")
				f.sendPastRefusals(f.exporter())
				f.wantSent(ids)
				f.wantShortened(5)
			})
		})
	}
}

func TestLargeRowsFitAGRPCCollectorsDefaultLimit(t *testing.T) {
	eachStore(t, func(f fixture) {
		// Each of these characters takes six bytes in JSON.
		ids := f.write(append(slices.Repeat([]string{strings.Repeat("x", 1<<20)}, 5), strings.Repeat("<", 1<<20), "a")...)
		f.sendPastRefusals(f.exporterTo(f.collector.GRPCURL, otlp.GRPC))
		f.wantSent(ids)
		f.wantShortened(5)
	})
}

func TestAnEditedRowDoesNotStopTheExport(t *testing.T) {
	eachStore(t, func(f fixture) {
		ids := f.write("a", "b", "c")
		_, err := f.store.Exec(f.Context(), `UPDATE audit SET payload = '{' WHERE seq = 2`)
		f.must(err)
		f.must(f.exporter().sendWaiting(f.Context()))
		f.wantSent(ids)
		f.wantShortened(1)
	})
}

func TestOneProcessSendsAtATime(t *testing.T) {
	eachStore(t, func(f fixture) {
		ids := f.write(slices.Repeat([]string{"a"}, 3*maxBatchRows)...)
		var sending sync.WaitGroup
		for _, e := range []*Exporter{f.exporter(), f.exporter(), f.exporter()} {
			sending.Go(func() {
				if err := e.sendWaiting(f.Context()); err != nil {
					f.Error(err)
				}
			})
		}
		sending.Wait()
		f.wantSent(ids)

		killed, other := f.exporter(), f.exporter()
		later := f.write("b")
		_, err := killed.takeLease(f.Context())
		f.must(err)
		f.must(other.sendWaiting(f.Context()))
		f.wantSent(ids)

		f.clock.Advance(timeout + leaseMargin)
		f.must(other.sendWaiting(f.Context()))
		f.wantSent(append(ids, later...))
		if err := killed.advance(f.Context(), ids[0], 0); !errors.Is(err, errNoLease) {
			f.Errorf("a process without the lease moves the cursor: %v", err)
		}

		_, err = killed.takeLease(f.Context())
		f.must(err)
		f.clock.Advance(-time.Hour)
		if _, err := other.takeLease(f.Context()); err != nil {
			f.Errorf("a lease outlasts a clock that stepped back: %v", err)
		}
	})
}

func TestMakingTheCursorIsLoggedOnce(t *testing.T) {
	eachStore(t, func(f fixture) {
		wantCreated := func(want int) {
			f.Helper()
			rows, err := f.store.EventsSince(f.Context(), start, 100)
			f.must(err)
			rows = slices.DeleteFunc(rows, func(e *store.Event) bool { return !strings.Contains(string(e.Payload), "audit_cursor_created") })
			if len(rows) != want {
				f.Errorf("%d rows say that the cursor was made, want %d", len(rows), want)
			}
		}
		f.must(DropCursor(f.Context(), f.store, "operator"))
		e := f.exporter()
		wantCreated(1)
		f.must(f.exporter().sendWaiting(f.Context()))
		wantCreated(1)

		f.must(DropCursor(f.Context(), f.store, "operator"))
		f.must(e.sendWaiting(f.Context()))
		wantCreated(2)
	})
}

func TestANewEndpointGoesOnFromTheCursor(t *testing.T) {
	eachStore(t, func(f fixture) {
		first := f.write("a")
		f.must(f.exporter().sendWaiting(f.Context()))
		second := f.write("b")
		f.must(f.exporterTo(f.collector.GRPCURL, otlp.GRPC).sendWaiting(f.Context()))
		f.wantSent(slices.Concat(first, second))
	})
}

func TestNoRowIsDeletedBeforeItIsSent(t *testing.T) {
	eachStore(t, func(f fixture) {
		const day = 24 * time.Hour
		e := f.exporter()
		sent := f.write("a", "b")
		f.must(e.sendWaiting(f.Context()))
		unsent := f.write("c", "d")
		f.clock.Advance(3 * day)
		wantOldest := func(id string) {
			f.Helper()
			if rows, err := f.store.EventsSince(f.Context(), start, 1); err != nil || rows[0].ID != id {
				f.Fatalf("got %v, %v; want the row %s", rows, err, id)
			}
		}

		if deleted, err := f.store.DeleteEvents(f.Context(), sent[0]); err != nil || deleted != 1 {
			f.Errorf("got %d, %v", deleted, err)
		}
		f.must(f.store.ExpireEvents(f.Context(), day))
		wantOldest(unsent[0])
		if err := f.store.ExpireEvents(f.Context(), day); err == nil || !strings.Contains(err.Error(), "audit cursor --drop") {
			f.Errorf("a retention that waits says %v", err)
		}
		if deleted, err := f.store.DeleteEvents(f.Context(), unsent[1]); err != nil || deleted != 0 {
			f.Errorf("got %d, %v", deleted, err)
		}

		f.must(DropCursor(f.Context(), f.store, "operator"))
		if deleted, err := f.store.DeleteEvents(f.Context(), unsent[0]); err != nil || deleted != 1 {
			f.Errorf("got %d, %v", deleted, err)
		}
		wantOldest(unsent[1])
	})
}

func TestRunSendsOnceMoreWhenItStops(t *testing.T) {
	eachStore(t, func(f fixture) {
		first, e, stop := f.write("a"), f.exporter(), make(chan struct{})
		var running sync.WaitGroup
		running.Go(func() { e.Run(f.Context(), stop) })
		f.collector.Await(func(got otlptest.Received) bool { return len(got.Logs) > 0 })
		last := f.write("b")
		close(stop)
		running.Wait()
		f.wantSent(append(first, last...))
	})
}
