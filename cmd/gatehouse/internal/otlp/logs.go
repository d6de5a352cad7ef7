package otlp

import (
	"context"
	"fmt"
	"strings"

	"go.opentelemetry.io/otel/sdk/resource"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
)

const logsMethod = "/opentelemetry.proto.collector.logs.v1.LogsService/Export"

// A LogClient sends log records. It keeps none, and never tries again.
type LogClient struct {
	transport transport
	resource  *resourcepb.Resource
}

// NewLogClient connects only when it has something to send.
func NewLogClient(d Destination, r *resource.Resource) (c *LogClient, err error) {
	c = &LogClient{resource: &resourcepb.Resource{}}
	for _, a := range r.Attributes() {
		c.resource.Attributes = append(c.resource.Attributes, &commonpb.KeyValue{Key: string(a.Key), Value: Text(a.Value.AsString())})
	}
	c.transport, err = newTransport(d, logsMethod)
	return c, err
}

// Text replaces invalid UTF-8, which would keep a whole request from being encoded.
func Text(s string) *commonpb.AnyValue {
	return &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: strings.ToValidUTF8(s, "\uFFFD")}}
}

// Send returns nil only if the collector took every record.
func (c *LogClient) Send(ctx context.Context, scope string, records []*logspb.LogRecord) error {
	answer := &collectorpb.ExportLogsServiceResponse{}
	err := c.transport.export(ctx, &collectorpb.ExportLogsServiceRequest{ResourceLogs: []*logspb.ResourceLogs{{
		Resource:  c.resource,
		ScopeLogs: []*logspb.ScopeLogs{{Scope: &commonpb.InstrumentationScope{Name: scope}, LogRecords: records}},
	}}}, answer)
	if rejected := answer.GetPartialSuccess().GetRejectedLogRecords(); rejected > 0 {
		return &RefusedError{fmt.Sprintf("%d of %d", rejected, len(records))}
	}
	return err
}

// Close releases the connection.
func (c *LogClient) Close() error { return c.transport.close() }
