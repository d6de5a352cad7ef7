package otlp

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

const (
	protobufType = "application/x-protobuf"
	maxAnswer    = 64 << 10
)

type httpLogs struct {
	Destination
	client *http.Client
}

func newHTTPLogs(d Destination) *httpLogs {
	return &httpLogs{d, &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: d.TLS, ForceAttemptHTTP2: true},
		// A redirect to a sign-in page would end in a 200, with the records lost.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (h *httpLogs) close() error {
	h.client.CloseIdleConnections()
	return nil
}

func (h *httpLogs) export(ctx context.Context, logs *collectorpb.ExportLogsServiceRequest) (*collectorpb.ExportLogsServiceResponse, error) {
	request, err := h.newRequest(ctx, logs)
	if err != nil {
		return nil, err
	}
	response, err := h.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // the address may hold a secret
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }() // only read
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return nil, fmt.Errorf("read the collector's answer: %w", err)
	}
	if response.StatusCode/100 != 2 {
		return nil, httpFailure(response, body)
	}
	answer := &collectorpb.ExportLogsServiceResponse{}
	if err := decodeAnswer(response, body, answer); err != nil {
		return nil, fmt.Errorf("the answer is not a collector's, so check the endpoint: %w", err)
	}
	return answer, nil
}

func (h *httpLogs) newRequest(ctx context.Context, logs *collectorpb.ExportLogsServiceRequest) (*http.Request, error) {
	body, err := proto.Marshal(logs)
	if err == nil && h.Gzip {
		body, err = compress(body)
	}
	if err != nil {
		return nil, fmt.Errorf("encode log records: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.URL.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for name, value := range h.Headers {
		request.Header.Set(name, value)
	}
	request.Header.Set("Content-Type", protobufType)
	if h.Gzip {
		request.Header.Set("Content-Encoding", "gzip")
	}
	return request, nil
}

func compress(plain []byte) ([]byte, error) {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write(plain)
	err = errors.Join(err, w.Close())
	return compressed.Bytes(), err
}

// decodeAnswer also takes JSON or nothing, as hosted collectors answer so.
func decodeAnswer(response *http.Response, body []byte, into proto.Message) error {
	switch media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); {
	case len(body) == 0:
		return nil
	case media == protobufType || media == "application/protobuf":
		return proto.Unmarshal(body, into)
	case media == "application/json":
		return protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(body, into)
	default:
		return fmt.Errorf("its type is %.100q", media)
	}
}

func httpFailure(response *http.Response, body []byte) error {
	reason := "HTTP " + strconv.Itoa(response.StatusCode)
	if status := new(statuspb.Status); decodeAnswer(response, body, status) == nil && status.GetMessage() != "" {
		reason += fmt.Sprintf(": %.200s", status.GetMessage())
	}
	switch response.StatusCode {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		return &RefusedError{reason}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return &BusyError{reason, retryAfter(response.Header.Get("Retry-After"))}
	default:
		return errors.New("the collector answered " + reason)
	}
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}
