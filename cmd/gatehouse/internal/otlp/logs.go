package otlp

import (
	"context"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/otel/sdk/resource"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
)

// A RefusedError is a collector that won't take some of these records, for their
// size or content. It may have taken the others.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return "the collector refused records: " + e.Reason }

// A BusyError is a collector that asks for a pause.
type BusyError struct {
	Reason     string
	RetryAfter time.Duration
}

func (e *BusyError) Error() string { return "the collector is busy: " + e.Reason }

type logTransport interface {
	export(context.Context, *collectorpb.ExportLogsServiceRequest) (*collectorpb.ExportLogsServiceResponse, error)
	close() error
}

// A LogClient sends log records. It keeps none, and never tries again.
type LogClient struct {
	transport logTransport
	timeout   time.Duration
	resource  *resourcepb.Resource
}

// NewLogClient connects only when it has something to send.
func NewLogClient(d Destination, r *resource.Resource) (c *LogClient, err error) {
	c = &LogClient{timeout: d.Timeout, resource: &resourcepb.Resource{}}
	for _, a := range r.Attributes() {
		c.resource.Attributes = append(c.resource.Attributes, &commonpb.KeyValue{Key: string(a.Key), Value: Text(a.Value.AsString())})
	}
	if d.Protocol == GRPC {
		c.transport, err = newGRPCLogs(d)
	} else {
		c.transport = newHTTPLogs(d)
	}
	return c, err
}

// Text replaces invalid UTF-8, which would keep a whole request from being encoded.
func Text(s string) *commonpb.AnyValue {
	return &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: strings.ToValidUTF8(s, "\uFFFD")}}
}

// Send returns nil only if the collector took every record.
func (c *LogClient) Send(ctx context.Context, scope string, records []*logspb.LogRecord) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	response, err := c.transport.export(ctx, &collectorpb.ExportLogsServiceRequest{ResourceLogs: []*logspb.ResourceLogs{{
		Resource:  c.resource,
		ScopeLogs: []*logspb.ScopeLogs{{Scope: &commonpb.InstrumentationScope{Name: scope}, LogRecords: records}},
	}}})
	if partial := response.GetPartialSuccess(); partial.GetRejectedLogRecords() > 0 {
		return &RefusedError{fmt.Sprintf("%d of %d: %.200s", partial.GetRejectedLogRecords(), len(records), partial.GetErrorMessage())}
	}
	return err
}

// Close releases the connection.
func (c *LogClient) Close() error { return c.transport.close() }
