package otlp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/otel/sdk/resource"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func destination(t *testing.T, address string, protocol Protocol) Destination {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return Destination{URL: u, Protocol: protocol, Timeout: time.Minute}
}

func sendLogs(t *testing.T, d Destination) error {
	t.Helper()
	client, err := NewLogClient(d, resource.Empty())
	if err != nil {
		t.Fatal(err)
	}
	return errors.Join(client.Send(t.Context(), "test", nil), client.Close())
}

func TestWhichHTTPAnswersAreASuccess(t *testing.T) {
	for _, c := range []struct {
		status                 int
		media, body, wantError string
	}{
		{200, "text/plain", "OK", ""},
		{200, "text/html", "OK", ""},
		{202, "application/json", `"accepted"`, ""},
		{200, protobufType, "OK", ""},
		{204, "", "", ""},
		{200, "text/html; charset=utf-8", "<form>secret</form>", "a web page"},
		{200, "text/plain", "<!DOCTYPE html>secret", "a web page"},
		{200, "application/json", `{"partialSuccess":{"rejectedLogRecords":"1","errorMessage":"secret"}}`, "refused records: 1 of"},
		{404, "application/json", `{"message":"no route for /secret"}`, "HTTP 404"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.media)
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}))
		err := sendLogs(t, destination(t, server.URL+"/secret", HTTP))
		server.Close()
		if got := fmt.Sprint(err); (err == nil) != (c.wantError == "") || !strings.Contains(got, c.wantError) || strings.Contains(got, "secret") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAFailedConnectionSaysWhyWithoutThePath(t *testing.T) {
	untrusted := httptest.NewTLSServer(nil)
	defer untrusted.Close()
	for _, protocol := range []Protocol{HTTP, GRPC} {
		if got := fmt.Sprint(sendLogs(t, destination(t, untrusted.URL+"/secret", protocol))); !strings.Contains(got, "tls:") || strings.Contains(got, "secret") {
			t.Errorf("%s: got %s", protocol, got)
		}
	}
}

func TestAGRPCCollectorsWordsAreLeftOut(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error { return status.Error(codes.Unauthenticated, "bad key: secret") }))
	go func() { _ = server.Serve(listener) }() // until Stop
	defer server.Stop()
	if got := fmt.Sprint(sendLogs(t, destination(t, "http://"+listener.Addr().String(), GRPC))); !strings.HasSuffix(got, ": Unauthenticated") {
		t.Errorf("got %s", got)
	}
}

func TestSpansAreTriedAgainWhileTheCollectorIsUnavailable(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		n := requests.Add(1)
		if n == 3 {
			w.Header().Set("Retry-After", "9")
		}
		w.WriteHeader([]int{502, 503, 429, 200, 400, 503}[n-1])
	}))
	defer server.Close()
	var pauses []time.Duration
	client := spanClient{newHTTPTransport(destination(t, server.URL, HTTP)), func(pause time.Duration) <-chan time.Time {
		pauses = append(pauses, pause)
		return time.After(0)
	}}
	if err := client.UploadTraces(t.Context(), nil); err != nil || !slices.Equal(pauses, []time.Duration{time.Second, 2 * time.Second, 9 * time.Second}) {
		t.Errorf("got %v after the pauses %v", err, pauses)
	}
	if _, refused := errors.AsType[*RefusedError](client.UploadTraces(t.Context(), nil)); !refused {
		t.Error("a 400 is not a refusal")
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	client.after = func(time.Duration) <-chan time.Time {
		cancel()
		return nil
	}
	if _, busy := errors.AsType[*BusyError](client.UploadTraces(ctx, nil)); !busy {
		t.Error("giving up loses the collector's status")
	}
}
