package otlp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

type grpcTransport struct {
	conn    *grpc.ClientConn
	method  string
	headers metadata.MD
	timeout time.Duration
}

func newGRPCTransport(d Destination, method string) (*grpcTransport, error) {
	security := insecure.NewCredentials()
	if d.URL.Scheme == "https" {
		security = credentials.NewTLS(d.TLS)
	}
	options := []grpc.DialOption{grpc.WithTransportCredentials(security)}
	if d.Gzip {
		options = append(options, grpc.WithDefaultCallOptions(grpc.UseCompressor(gzip.Name)))
	}
	conn, err := grpc.NewClient(d.URL.Host, options...)
	if err != nil {
		return nil, fmt.Errorf("set up gRPC: %w", err)
	}
	return &grpcTransport{conn, method, metadata.New(d.Headers), d.Timeout}, nil
}

func (g *grpcTransport) close() error { return g.conn.Close() }

func (g *grpcTransport) export(ctx context.Context, request, answer proto.Message) error {
	ctx, cancel := context.WithTimeout(metadata.NewOutgoingContext(ctx, g.headers), g.timeout)
	defer cancel()
	var reached peer.Peer
	err := g.conn.Invoke(ctx, g.method, request, answer, grpc.Peer(&reached))
	if err == nil {
		return nil
	}
	failure := status.Convert(err)
	reason := failure.Code().String()
	// With no server reached, the message is gRPC's own, and says why.
	if reached.Addr == nil {
		reason += fmt.Sprintf(": %.300s", failure.Message())
	}
	for _, detail := range failure.Details() {
		if retry, ok := detail.(*errdetails.RetryInfo); ok {
			return &BusyError{reason, retry.GetRetryDelay().AsDuration()}
		}
	}
	switch failure.Code() {
	// Without a RetryInfo, ResourceExhausted is a message that is too large.
	case codes.InvalidArgument, codes.ResourceExhausted:
		return &RefusedError{reason}
	case codes.Unavailable:
		return &BusyError{Reason: reason}
	default:
		return errors.New("the request to the collector failed: " + reason)
	}
}
