package otlp

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"
)

// A RefusedError is a collector that won't take some of these records, for their
// size or content. It may have taken the others.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return "the collector refused records: " + e.Reason }

// A BusyError is a collector that may take the same request after a pause.
type BusyError struct {
	Reason string

	// RetryAfter is 0 if the collector named no time.
	RetryAfter time.Duration
}

func (e *BusyError) Error() string { return "the collector is unavailable: " + e.Reason }

// A transport makes one request at each export. Its errors are logged, so they hold
// neither the endpoint's path nor the collector's words, which may repeat a secret.
type transport interface {
	export(ctx context.Context, request, answer proto.Message) error
	close() error
}

// newTransport connects only when it has something to send.
func newTransport(d Destination, grpcMethod string) (transport, error) {
	if d.Protocol == GRPC {
		return newGRPCTransport(d, grpcMethod)
	}
	return newHTTPTransport(d), nil
}
