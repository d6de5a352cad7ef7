// Package otlptest is a collector for tests. It decodes what it gets with the
// protocol's own types.
package otlptest

import (
	"compress/gzip"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	logservice "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	traceservice "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
)

// patience only turns a hang into a failure.
const patience = time.Minute

// A Collector listens on loopback until its test ends.
type Collector struct {
	HTTPURL, GRPCURL string

	t       *testing.T
	mu      sync.Mutex
	got     Received
	gate    Gate
	changed chan struct{}
}

// Received is what a Collector has taken, in order.
type Received struct {
	Logs  []*logspb.LogRecord
	Spans []*tracepb.Span

	// Resources and Authorizations have an entry for each request.
	Resources      [][]*commonpb.KeyValue
	Authorizations []string
}

// A Gate sees the records of each HTTP request first. If it returns false, it has answered.
type Gate func(w http.ResponseWriter, records []*logspb.LogRecord) bool

// New starts a collector that takes everything.
func New(t *testing.T) *Collector {
	t.Helper()
	c := &Collector{t: t, changed: make(chan struct{})}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/logs", c.postLogs)
	routes.HandleFunc("POST /v1/traces", c.postTraces)
	web := httptest.NewServer(routes)
	t.Cleanup(web.Close)

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	logservice.RegisterLogsServiceServer(server, grpcLogs{c: c})
	traceservice.RegisterTraceServiceServer(server, grpcTraces{c: c})
	go func() { _ = server.Serve(listener) }() // until Stop
	t.Cleanup(server.Stop)
	c.HTTPURL, c.GRPCURL = web.URL, "http://"+listener.Addr().String()
	return c
}

// SetGate takes nil to let everything in again.
func (c *Collector) SetGate(gate Gate) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gate = gate
}

// Received returns what has come so far.
func (c *Collector) Received() Received { return c.Await(func(Received) bool { return true }) }

// Await returns what has come, once that is enough.
func (c *Collector) Await(enough func(Received) bool) Received {
	c.t.Helper()
	for end := time.After(patience); ; {
		c.mu.Lock()
		got, changed := c.got, c.changed
		c.mu.Unlock()
		if enough(got) {
			return got
		}
		select {
		case <-changed:
		case <-end:
			c.t.Fatalf("gave up waiting, with %d log records and %d spans", len(got.Logs), len(got.Spans))
		}
	}
}

// Attribute returns nil if there is none with the key.
func Attribute(all []*commonpb.KeyValue, key string) *commonpb.AnyValue {
	if i := slices.IndexFunc(all, func(a *commonpb.KeyValue) bool { return a.GetKey() == key }); i >= 0 {
		return all[i].GetValue()
	}
	return nil
}

func (c *Collector) take(authorization string, resource []*commonpb.KeyValue, logs []*logspb.LogRecord, spans []*tracepb.Span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.got.Logs, c.got.Spans = append(c.got.Logs, logs...), append(c.got.Spans, spans...)
	c.got.Resources, c.got.Authorizations = append(c.got.Resources, resource), append(c.got.Authorizations, authorization)
	close(c.changed)
	c.changed = make(chan struct{})
}

func recordsOf(request *logservice.ExportLogsServiceRequest) (resource []*commonpb.KeyValue, records []*logspb.LogRecord) {
	for _, of := range request.GetResourceLogs() {
		resource = of.GetResource().GetAttributes()
		for _, scope := range of.GetScopeLogs() {
			records = append(records, scope.GetLogRecords()...)
		}
	}
	return resource, records
}

func spansOf(request *traceservice.ExportTraceServiceRequest) (resource []*commonpb.KeyValue, spans []*tracepb.Span) {
	for _, of := range request.GetResourceSpans() {
		resource = of.GetResource().GetAttributes()
		for _, scope := range of.GetScopeSpans() {
			spans = append(spans, scope.GetSpans()...)
		}
	}
	return resource, spans
}

func decode(w http.ResponseWriter, r *http.Request, into proto.Message) bool {
	var body io.Reader = r.Body
	var encoded []byte
	var err error
	if r.Header.Get("Content-Encoding") == "gzip" {
		body, err = gzip.NewReader(body)
	}
	if err == nil {
		encoded, err = io.ReadAll(body)
	}
	if err != nil || r.Header.Get("Content-Type") != "application/x-protobuf" || proto.Unmarshal(encoded, into) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return false
	}
	return true
}

func (c *Collector) postLogs(w http.ResponseWriter, r *http.Request) {
	request := new(logservice.ExportLogsServiceRequest)
	if !decode(w, r, request) {
		return
	}
	c.mu.Lock()
	gate := c.gate
	c.mu.Unlock()
	if resource, records := recordsOf(request); gate == nil || gate(w, records) {
		c.take(r.Header.Get("Authorization"), resource, records, nil)
	}
}

func (c *Collector) postTraces(w http.ResponseWriter, r *http.Request) {
	if request := new(traceservice.ExportTraceServiceRequest); decode(w, r, request) {
		resource, spans := spansOf(request)
		c.take(r.Header.Get("Authorization"), resource, nil, spans)
	}
}

func authorization(ctx context.Context) string {
	if values := metadata.ValueFromIncomingContext(ctx, "authorization"); len(values) > 0 {
		return values[0]
	}
	return ""
}

type grpcLogs struct {
	logservice.UnimplementedLogsServiceServer
	c *Collector
}

func (g grpcLogs) Export(ctx context.Context, request *logservice.ExportLogsServiceRequest) (*logservice.ExportLogsServiceResponse, error) {
	resource, records := recordsOf(request)
	g.c.take(authorization(ctx), resource, records, nil)
	return &logservice.ExportLogsServiceResponse{}, nil
}

type grpcTraces struct {
	traceservice.UnimplementedTraceServiceServer
	c *Collector
}

func (g grpcTraces) Export(ctx context.Context, request *traceservice.ExportTraceServiceRequest) (*traceservice.ExportTraceServiceResponse, error) {
	resource, spans := spansOf(request)
	g.c.take(authorization(ctx), resource, nil, spans)
	return &traceservice.ExportTraceServiceResponse{}, nil
}
