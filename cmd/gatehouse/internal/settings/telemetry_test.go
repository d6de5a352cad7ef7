package settings_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/otlp"
	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/settings"
)

// readTelemetry takes NAME=value pairs, in which ~ stands for OTEL_EXPORTER_OTLP_.
func readTelemetry(pairs string) (settings.Telemetry, error) {
	env := map[string]string{}
	for pair := range strings.FieldsSeq(strings.ReplaceAll(pairs, "~", "OTEL_EXPORTER_OTLP_")) {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return settings.ReadTelemetry(func(name string) string { return env[name] })
}

func TestWhereTelemetryGoes(t *testing.T) {
	describe := func(d *otlp.Destination) string {
		if d == nil {
			return "off"
		}
		return fmt.Sprint(d.Protocol, " ", d.URL)
	}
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
	} {
		to, err := readTelemetry(env)
		if got := describe(to.Traces) + ", " + describe(to.Logs); err != nil || got != want {
			t.Errorf("%s\n got %s, %v\nwant %s", env, got, err, want)
		}
	}
}

func TestAWrongTelemetrySettingIsNamedOnceWithoutItsSecret(t *testing.T) {
	for _, wrong := range []string{
		"OTEL_SDK_DISABLED=x", "OTEL_TRACES_EXPORTER=console", "OTEL_LOGS_EXPORTER=x", "OTEL_TRACES_SAMPLER=xray",
		"OTEL_TRACES_SAMPLER_ARG=NaN", "~ENDPOINT=c:4317", "~LOGS_ENDPOINT=http://u:secret@c", "~TRACES_ENDPOINT=http://c?key=secret",
		"~PROTOCOL=http/json", "~HEADERS=secret", "~LOGS_HEADERS=a=secret%0Ab", "~TIMEOUT=10s", "~COMPRESSION=zstd",
		"~CERTIFICATE=absent.pem", "~CERTIFICATE=telemetry.go", "~CLIENT_KEY=absent.pem",
	} {
		_, err := readTelemetry("~ENDPOINT=http://c OTEL_TRACES_SAMPLER=traceidratio " + wrong)
		name, _, _ := strings.Cut(strings.ReplaceAll(wrong, "~", "OTEL_EXPORTER_OTLP_"), "=")
		if got := fmt.Sprint(err); !strings.HasPrefix(got, name+": ") || strings.Contains(got, "\n") || strings.Contains(got, "secret") {
			t.Errorf("%s: got %s", wrong, got)
		}
	}
}
