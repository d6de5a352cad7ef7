package settings_test

import (
	"encoding/pem"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/otlp"
	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/settings"
)

// readTelemetry takes NAME=value pairs, in which ~ stands for OTEL_EXPORTER_OTLP_.
func readTelemetry(pairs string) (settings.Telemetry, []string) {
	env := map[string]string{}
	for pair := range strings.FieldsSeq(strings.ReplaceAll(pairs, "~", "OTEL_EXPORTER_OTLP_")) {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return settings.ReadTelemetry(func(name string) string { return env[name] }, true)
}

func destinations(to settings.Telemetry) string {
	describe := func(d *otlp.Destination) string {
		if d == nil {
			return "off"
		}
		return fmt.Sprint(d.Protocol, " ", d.URL)
	}
	return describe(to.Traces) + ", " + describe(to.Logs)
}

func TestWhereTelemetryGoes(t *testing.T) {
	for env, want := range map[string]string{
		"": "off, off",
		"OTEL_SERVICE_NAME=x ~PROTOCOL=http/json ~METRICS_ENDPOINT=http://c": "off, off",
		"~ENDPOINT=http://c OTEL_SDK_DISABLED=TRUE ~PROTOCOL=x":              "off, off",
		"~ENDPOINT=http://c:1":                                "http/protobuf http://c:1/v1/traces, http/protobuf http://c:1/v1/logs",
		"~ENDPOINT=https://c/otlp/ OTEL_TRACES_EXPORTER=none": "off, http/protobuf https://c/otlp/v1/logs",
		"~ENDPOINT=http://c OTEL_LOGS_EXPORTER=none":          "http/protobuf http://c/v1/traces, off",
		"~TRACES_ENDPOINT=http://t":                           "http/protobuf http://t/, off",
		"~ENDPOINT=http://c:1 ~PROTOCOL=grpc ~LOGS_ENDPOINT=http://l/in ~LOGS_PROTOCOL=http/protobuf": "grpc http://c:1/, http/protobuf http://l/in",
		"OTEL_TRACES_EXPORTER=otlp OTEL_LOGS_EXPORTER=otlp ~LOGS_PROTOCOL=grpc":                       "http/protobuf http://localhost:4318/v1/traces, grpc http://localhost:4317/",

		"~ENDPOINT=c:1 ~PROTOCOL=grpc ~TRACES_INSECURE=True":  "grpc http://c:1/, grpc https://c:1/",
		"~ENDPOINT=[::1]:1 ~PROTOCOL=grpc ~INSECURE=true":     "grpc http://[::1]:1/, grpc http://[::1]:1/",
		"~ENDPOINT=https://c:1 ~PROTOCOL=grpc ~INSECURE=true": "grpc https://c:1/, grpc https://c:1/",
	} {
		if to, warnings := readTelemetry(env); len(warnings) > 0 || destinations(to) != want {
			t.Errorf("%s\n got %s, %q\nwant %s", env, destinations(to), warnings, want)
		}
	}
}

func TestZeroIsTheDefaultAndATrailingCommaIsNothing(t *testing.T) {
	to, warnings := readTelemetry("~ENDPOINT=http://c ~TIMEOUT=0 ~HEADERS=a=b%20c, OTEL_RESOURCE_ATTRIBUTES=a=b, OTEL_LOGS_EXPORTER=otlp,")
	if len(warnings) > 0 || to.Logs.Timeout != 10*time.Second || !maps.Equal(to.Logs.Headers, map[string]string{"a": "b c"}) {
		t.Errorf("got %+v, %q", to.Logs, warnings)
	}
}

func TestTheSamplerAndTheQueue(t *testing.T) {
	to, warnings := readTelemetry("~ENDPOINT=http://c OTEL_TRACES_SAMPLER=parentbased_traceidratio OTEL_TRACES_SAMPLER_ARG=0.25 " +
		"OTEL_BSP_MAX_QUEUE_SIZE=100 OTEL_BSP_SCHEDULE_DELAY=0 OTEL_BSP_EXPORT_TIMEOUT=2000")
	if got := to.Sampler.Description(); len(warnings) > 0 || got != sdktrace.ParentBased(sdktrace.TraceIDRatioBased(0.25)).Description() {
		t.Errorf("got %s, %q", got, warnings)
	}
	var queue sdktrace.BatchSpanProcessorOptions
	for _, set := range to.Queue {
		set(&queue)
	}
	if queue != (sdktrace.BatchSpanProcessorOptions{MaxQueueSize: 100, MaxExportBatchSize: 100, BatchTimeout: 5 * time.Second, ExportTimeout: 2 * time.Second}) {
		t.Errorf("got %+v", queue)
	}
}

func TestAWrongTelemetrySettingIsOneWarningWithoutItsSecret(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	const noTraces, noLogs, neither = "no traces are sent", "no logs are sent", "no traces or logs are sent"
	for wrong, instead := range map[string]string{
		"OTEL_SDK_DISABLED=maybe":                    "false is used",
		"OTEL_SDK_DISABLED=1":                        "false is used",
		"OTEL_TRACES_EXPORTER=jaeger":                noTraces,
		"OTEL_LOGS_EXPORTER=console":                 noLogs,
		"OTEL_LOGS_EXPORTER=otlp,console":            "only otlp is used",
		"OTEL_TRACES_SAMPLER=xray":                   "parentbased_always_on is used",
		"OTEL_TRACES_SAMPLER_ARG=NaN":                "1 is used",
		"OTEL_BSP_MAX_QUEUE_SIZE=99999999999999":     "2048 is used",
		"OTEL_RESOURCE_ATTRIBUTES=a=b,secret":        "it is left out",
		"OTEL_RESOURCE_ATTRIBUTES=a=secret%":         "it is used as it is",
		"~ENDPOINT=c:4317":                           neither,
		"~ENDPOINT=http://:4318":                     neither,
		"~ENDPOINT=unix:///secret ~PROTOCOL=grpc":    neither,
		"~INSECURE=yes ~ENDPOINT=c:1 ~PROTOCOL=grpc": "false is used",
		"~LOGS_ENDPOINT=http://u:secret@c":           noLogs,
		"~TRACES_ENDPOINT=http://c?key=secret":       noTraces,
		"~PROTOCOL=http/json":                        "http/protobuf is used",
		"~PROTOCOL=thrift ~ENDPOINT=c:1":             neither,
		"~HEADERS=secret":                            neither,
		"~LOGS_HEADERS=a=secret%0Ab":                 noLogs,
		"~TIMEOUT=10s":                               "10000 is used",
		"~COMPRESSION=zstd":                          "none is used",
		"~CERTIFICATE=secret.pem":                    neither,
		"~CERTIFICATE=telemetry.go":                  neither,
		"~CLIENT_KEY=absent.pem":                     neither,

		"~CLIENT_CERTIFICATE=" + authority + " ~CLIENT_KEY=secret":  neither,
		"~CERTIFICATE=" + authority:                                 neither,
		"~CERTIFICATE=" + authority + " ~TRACES_ENDPOINT=https://t": noLogs,
	} {
		to, warnings := readTelemetry("~ENDPOINT=http://c OTEL_TRACES_SAMPLER=traceidratio " + wrong)
		name, _, _ := strings.Cut(strings.ReplaceAll(wrong, "~", "OTEL_EXPORTER_OTLP_"), "=")
		if len(warnings) != 1 || !strings.HasPrefix(warnings[0], name+": ") || !strings.HasSuffix(warnings[0], "; "+instead) || strings.Contains(warnings[0], "secret") {
			t.Errorf("%s: got %q", wrong, warnings)
		}
		if (to.Traces == nil) != (instead == noTraces || instead == neither) || (to.Logs == nil) != (instead == noLogs || instead == neither) {
			t.Errorf("%s: got %s, though %s", wrong, destinations(to), instead)
		}
	}
}
