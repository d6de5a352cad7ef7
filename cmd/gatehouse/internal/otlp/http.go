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
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

const (
	protobufType = "application/x-protobuf"
	maxAnswer    = 64 << 10
)

// An httpTransport has no http.Client, which would put the address in its errors, and
// follow a redirect to a sign-in page.
type httpTransport struct {
	Destination
	connections *http.Transport
}

func newHTTPTransport(d Destination) *httpTransport {
	return &httpTransport{d, &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: d.TLS, ForceAttemptHTTP2: true}}
}

func (h *httpTransport) close() error {
	h.connections.CloseIdleConnections()
	return nil
}

func (h *httpTransport) export(ctx context.Context, message, answer proto.Message) error {
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	request, err := h.newRequest(ctx, message)
	if err != nil {
		return err
	}
	response, err := h.connections.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }() // only read
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return fmt.Errorf("read the collector's answer: %w", err)
	}
	if response.StatusCode/100 != 2 {
		return httpFailure(response)
	}
	return decodeAnswer(response, body, answer)
}

func (h *httpTransport) newRequest(ctx context.Context, message proto.Message) (*http.Request, error) {
	body, err := proto.Marshal(message)
	if err == nil && h.Gzip {
		body, err = compress(body)
	}
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.URL.String(), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the endpoint is no valid address") // err quotes it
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

// decodeAnswer looks in a 2xx for a partial success. Collectors also answer with nothing,
// "OK" or JSON of their own, so only a web page, such as a proxy's sign-in form, is an error.
func decodeAnswer(response *http.Response, body []byte, into proto.Message) error {
	media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	// Some frameworks label any text as HTML, so the label counts only with a tag.
	labelledPage := (media == "text/html" || media == "application/xhtml+xml") && bytes.ContainsRune(body, '<')
	switch media {
	case protobufType, "application/protobuf":
		if proto.Unmarshal(body, into) == nil {
			return nil
		}
	case "application/json":
		if (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(body, into) == nil {
			return nil
		}
	}
	if labelledPage || strings.HasPrefix(http.DetectContentType(body), "text/html") {
		return errors.New("the answer is a web page, so check the endpoint")
	}
	return nil
}

func httpFailure(response *http.Response) error {
	reason := "HTTP " + strconv.Itoa(response.StatusCode)
	switch response.StatusCode {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		return &RefusedError{reason}
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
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
