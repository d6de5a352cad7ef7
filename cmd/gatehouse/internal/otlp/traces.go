package otlp

import (
	"context"
	"fmt"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// NewTracerProvider sends spans in the background, and drops them when its queue is
// full. Of d it takes the address and the protocol: the SDK reads the variables
// behind the rest itself, with those of the sampler and the queue.
func NewTracerProvider(ctx context.Context, d Destination, r *resource.Resource) (*sdktrace.TracerProvider, error) {
	var client otlptrace.Client
	if d.Protocol == GRPC {
		client = otlptracegrpc.NewClient(otlptracegrpc.WithEndpointURL(d.URL.String()))
	} else {
		client = otlptracehttp.NewClient(otlptracehttp.WithEndpointURL(d.URL.String()))
	}
	exporter, err := otlptrace.New(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("set up the export of traces: %w", err)
	}
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(r)), nil
}
