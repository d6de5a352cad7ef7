package otlp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
)

const (
	tracesMethod = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	firstPause   = time.Second
)

// NewTracerProvider sends spans in the background, and drops them when its queue is full.
func NewTracerProvider(ctx context.Context, d Destination, r *resource.Resource, sampler sdktrace.Sampler, queue []sdktrace.BatchSpanProcessorOption) (*sdktrace.TracerProvider, error) {
	t, err := newTransport(d, tracesMethod)
	if err != nil {
		return nil, err
	}
	exporter, err := otlptrace.New(ctx, spanClient{t, time.After})
	if err != nil {
		return nil, errors.Join(err, t.close())
	}
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter, queue...), sdktrace.WithResource(r), sdktrace.WithSampler(sampler)), nil
}

// A spanClient takes the place of the SDK's clients, which read the OTEL_* variables
// by rules of their own, and quote the endpoint and the collector's answer in errors.
type spanClient struct {
	transport transport
	after     func(time.Duration) <-chan time.Time
}

// Start leaves connecting to the first request, so that no collector holds up a start.
func (spanClient) Start(context.Context) error { return nil }

func (c spanClient) Stop(context.Context) error { return c.transport.close() }

// UploadTraces tries a collector that is unavailable again, until ctx ends.
func (c spanClient) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	for pause := firstPause; ; pause *= 2 {
		answer := &collectorpb.ExportTraceServiceResponse{}
		err := c.transport.export(ctx, &collectorpb.ExportTraceServiceRequest{ResourceSpans: spans}, answer)
		if rejected := answer.GetPartialSuccess().GetRejectedSpans(); rejected > 0 {
			return &RefusedError{fmt.Sprintf("%d spans", rejected)}
		}
		busy, ok := errors.AsType[*BusyError](err)
		if !ok {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-c.after(max(pause, busy.RetryAfter)):
		}
	}
}
