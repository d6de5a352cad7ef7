// Package otlp speaks the OpenTelemetry protocol to a collector.
//
// The SDK queues spans, and drops what can't be delivered. Logs have no queue, as
// their sender must know what became of each request.
package otlp

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"net/url"
	"time"

	"go.opentelemetry.io/otel/sdk/resource"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
)

// A Protocol is a value of OTEL_EXPORTER_OTLP_PROTOCOL.
type Protocol string

// The protocols.
const (
	HTTP Protocol = "http/protobuf"
	GRPC Protocol = "grpc"
)

// A Destination is where one signal goes.
type Destination struct {
	// URL has the signal's path. Its scheme is http or https, for gRPC too.
	URL      *url.URL
	Protocol Protocol
	Headers  map[string]string
	Timeout  time.Duration
	Gzip     bool

	// TLS counts for https. Nil trusts the system's certificates.
	TLS *tls.Config
}

// NewResource describes this process. OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES win.
func NewResource(ctx context.Context, version string) *resource.Resource {
	own := resource.WithAttributes(semconv.ServiceName("gatehouse"), semconv.ServiceVersion(version), semconv.ServiceInstanceID(rand.Text()))
	// The error is an item that was left out, which the settings warn of.
	r, _ := resource.New(ctx, own, resource.WithTelemetrySDK(), resource.WithFromEnv())
	attributes := r.Attributes()
	for i, a := range attributes {
		attributes[i] = a.Key.String(Text(a.Value.AsString()).GetStringValue())
	}
	return resource.NewWithAttributes(r.SchemaURL(), attributes...)
}
