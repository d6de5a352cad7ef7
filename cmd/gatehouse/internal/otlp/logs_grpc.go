package otlp

import (
	"context"
	"fmt"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

type grpcLogs struct {
	conn    *grpc.ClientConn
	headers metadata.MD
}

func newGRPCLogs(d Destination) (*grpcLogs, error) {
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
		return nil, fmt.Errorf("set up the export of logs: %w", err)
	}
	return &grpcLogs{conn, metadata.New(d.Headers)}, nil
}

func (g *grpcLogs) close() error { return g.conn.Close() }

func (g *grpcLogs) export(ctx context.Context, logs *collectorpb.ExportLogsServiceRequest) (*collectorpb.ExportLogsServiceResponse, error) {
	response, err := collectorpb.NewLogsServiceClient(g.conn).Export(metadata.NewOutgoingContext(ctx, g.headers), logs)
	if err == nil {
		return response, nil
	}
	failure := status.Convert(err)
	reason := fmt.Sprintf("%s: %.200s", failure.Code(), failure.Message())
	for _, detail := range failure.Details() {
		if retry, ok := detail.(*errdetails.RetryInfo); ok {
			return nil, &BusyError{reason, retry.GetRetryDelay().AsDuration()}
		}
	}
	// Without a RetryInfo, ResourceExhausted is a message that is too large.
	if failure.Code() == codes.InvalidArgument || failure.Code() == codes.ResourceExhausted {
		return nil, &RefusedError{reason}
	}
	return nil, fmt.Errorf("the request to the collector failed: %s", reason)
}
