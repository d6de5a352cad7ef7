package settings

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/otlp"
)

const otlpPrefix = "OTEL_EXPORTER_OTLP_"

// Telemetry says where each signal goes. Nil is off.
type Telemetry struct{ Traces, Logs *otlp.Destination }

// ReadTelemetry reads the standard OTEL_* variables. It is apart from Read, as they
// may be meant for another program, and must not stop a command that sends nothing.
func ReadTelemetry(getenv func(string) string) (Telemetry, error) {
	r := &reader{getenv: getenv}
	if parseOne(r, onOff, "OTEL_SDK_DISABLED") {
		return Telemetry{}, nil
	}
	t := Telemetry{Traces: r.destination("TRACES"), Logs: r.destination("LOGS")}
	if t.Traces != nil && strings.HasSuffix(parseOne(r, sampler, "OTEL_TRACES_SAMPLER"), "traceidratio") {
		parseOne(r, ratio, "OTEL_TRACES_SAMPLER_ARG")
	}
	// Both signals read the variables that they share.
	slices.SortStableFunc(r.errs, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return t, errors.Join(slices.CompactFunc(r.errs, func(a, b error) bool { return a.Error() == b.Error() })...)
}

// otlpNames lists the signal's own variable before the shared one.
func otlpNames(signal, option string) []string {
	return []string{otlpPrefix + signal + "_" + option, otlpPrefix + option}
}

func (r *reader) destination(signal string) *otlp.Destination {
	chosen := parseOne(r, exporter, "OTEL_"+signal+"_EXPORTER")
	if chosen == "none" || chosen == "" && r.text(otlpNames(signal, "ENDPOINT")...) == "" {
		return nil
	}
	d := &otlp.Destination{
		URL:      parseOne(r, endpoint, otlpNames(signal, "ENDPOINT")...),
		Protocol: cmp.Or(parseOne(r, protocol, otlpNames(signal, "PROTOCOL")...), otlp.HTTP),
		Headers:  parseOne(r, headers, otlpNames(signal, "HEADERS")...),
		Timeout:  cmp.Or(parseOne(r, milliseconds, otlpNames(signal, "TIMEOUT")...), 10*time.Second),
		Gzip:     parseOne(r, isGzip, otlpNames(signal, "COMPRESSION")...),
		TLS:      r.collectorTLS(signal),
	}
	if d.URL == nil {
		d.URL = &url.URL{Scheme: "http", Host: "localhost:4318", Path: "/"}
		if d.Protocol == otlp.GRPC {
			d.URL.Host = "localhost:4317"
		}
	}
	if d.Protocol == otlp.HTTP && r.text(otlpPrefix+signal+"_ENDPOINT") == "" {
		d.URL = d.URL.JoinPath("v1", strings.ToLower(signal))
	}
	return d
}

func (r *reader) collectorTLS(signal string) *tls.Config {
	cfg := &tls.Config{RootCAs: parseOne(r, certificates, otlpNames(signal, "CERTIFICATE")...)}
	keyName, key := r.lookup(otlpNames(signal, "CLIENT_KEY"))
	name, certificate := r.lookup(otlpNames(signal, "CLIENT_CERTIFICATE"))
	if key == "" && certificate == "" {
		return cfg
	}
	pair, err := tls.LoadX509KeyPair(certificate, key)
	if err != nil {
		r.errs = append(r.errs, fmt.Errorf("%s: a client certificate and its key must both be PEM files: %w", cmp.Or(name, keyName), err))
	}
	cfg.Certificates = []tls.Certificate{pair}
	return cfg
}

func oneOf(text string, choices ...string) (string, error) {
	if lower := strings.ToLower(text); slices.Contains(choices, lower) {
		return lower, nil
	}
	return "", fmt.Errorf("%q is not supported: use one of %s", text, strings.Join(choices, ", "))
}

func exporter(text string) (string, error) { return oneOf(text, "otlp", "none") }

func protocol(text string) (otlp.Protocol, error) {
	name, err := oneOf(text, string(otlp.HTTP), string(otlp.GRPC))
	return otlp.Protocol(name), err
}

func isGzip(text string) (bool, error) {
	name, err := oneOf(text, "gzip", "none")
	return name == "gzip", err
}

func sampler(text string) (string, error) {
	return oneOf(text, "always_on", "always_off", "traceidratio", "parentbased_always_on", "parentbased_always_off", "parentbased_traceidratio")
}

func ratio(text string) (float64, error) {
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= 0 && n <= 1 {
		return n, nil
	}
	return 0, fmt.Errorf("%q is not a number from 0 to 1", text)
}

func milliseconds(text string) (time.Duration, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > 600_000 {
		return 0, fmt.Errorf("%q is not a number of milliseconds from 1 to 600000", text)
	}
	return time.Duration(n) * time.Millisecond, nil
}

// endpoint does not repeat the text, which may hold a secret. The SDK would drop a
// password or a query without a word.
func endpoint(text string) (*url.URL, error) {
	if _, err := webAddress(text); err != nil {
		return nil, err
	}
	u, err := url.Parse(text)
	if err != nil || u.User != nil || u.RawQuery != "" {
		return nil, errors.New("it can't have a password or a query: put credentials in " + otlpPrefix + "HEADERS")
	}
	u.Path = cmp.Or(u.Path, "/")
	return u, nil
}

// headers does not repeat the text either.
func headers(text string) (map[string]string, error) {
	all := map[string]string{}
	for pair := range strings.SplitSeq(text, ",") {
		name, encoded, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(encoded)
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !found || err != nil || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New("write NAME=VALUE pairs, separated by commas, with each value percent-encoded")
		}
		all[name] = value
	}
	return all, nil
}

func certificates(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return pool, nil
}
