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
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/otlp"
)

const otlpPrefix = "OTEL_EXPORTER_OTLP_"

// otlpNames lists the signal's own variable before the shared one.
func otlpNames(signal, option string) []string {
	return []string{otlpPrefix + signal + "_" + option, otlpPrefix + option}
}

// destination returns nil for a signal that is off. A problem with where it goes, or
// with the credentials or TLS for that, turns it off: a default would be a guess.
func (r *telemetryReader) destination(signal string) *otlp.Destination {
	if !r.wantsOTLP(signal) {
		return nil
	}
	d, problems := r.connection(signal)
	for _, problem := range problems {
		r.turnOff(signal, problem.Error())
	}
	if len(problems) > 0 {
		return nil
	}
	if name, value := r.lookup(otlpNames(signal, "PROTOCOL")); strings.EqualFold(value, httpJSON) {
		r.instead[name+": "+httpJSON+" is not supported"] = string(otlp.HTTP) + " is used"
	}
	d.Timeout = r.milliseconds(10_000, otlpNames(signal, "TIMEOUT")...)
	d.Gzip = parseOr(r, isGzip, "none", otlpNames(signal, "COMPRESSION")...)
	return d
}

func (r *telemetryReader) turnOff(signal, problem string) {
	r.off[problem] = append(r.off[problem], strings.ToLower(signal))
}

func (r *telemetryReader) wantsOTLP(signal string) bool {
	name := "OTEL_" + signal + "_EXPORTER"
	chosen := listItems(strings.ToLower(r.text(name)))
	if len(chosen) == 0 {
		return r.text(otlpNames(signal, "ENDPOINT")...) != ""
	}
	if slices.Contains(chosen, "none") {
		return false
	}
	wanted := slices.Contains(chosen, "otlp")
	if others := slices.DeleteFunc(chosen, func(e string) bool { return e == "otlp" }); len(others) > 0 {
		problem := fmt.Sprintf("%s: %q is not supported", name, strings.Join(others, ","))
		if wanted {
			r.instead[problem] = "only otlp is used"
		} else {
			r.turnOff(signal, problem)
		}
	}
	return wanted
}

// connection reads what has no safe default.
func (r *telemetryReader) connection(signal string) (*otlp.Destination, []error) {
	strict := &reader{getenv: r.getenv}
	d := &otlp.Destination{Protocol: cmp.Or(parseOne(strict, protocol, otlpNames(signal, "PROTOCOL")...), otlp.HTTP)}
	if len(strict.errs) > 0 {
		return nil, strict.errs // the endpoint's form depends on the protocol
	}
	d.Headers = parseOne(strict, headers, otlpNames(signal, "HEADERS")...)
	d.TLS = strict.collectorTLS(signal)
	d.URL = parseOne(strict, func(text string) (*url.URL, error) {
		if d.Protocol == otlp.GRPC && !strings.Contains(text, "/") {
			if parseOr(r, trueOrFalse, "false", otlpNames(signal, "INSECURE")...) {
				return endpoint("http://" + text)
			}
			return endpoint("https://" + text)
		}
		return endpoint(text)
	}, otlpNames(signal, "ENDPOINT")...)
	if len(strict.errs) > 0 {
		return nil, strict.errs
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
	certificate, _ := r.lookup(slices.Concat(otlpNames(signal, "CERTIFICATE"), otlpNames(signal, "CLIENT_CERTIFICATE")))
	if certificate != "" && d.URL.Scheme == "http" {
		return nil, []error{fmt.Errorf("%s: it asks for TLS, but the endpoint is not https://", certificate)}
	}
	return d, nil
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
		r.errs = append(r.errs, fmt.Errorf("%s: a client certificate and its key must both be PEM files: %w", cmp.Or(name, keyName), withoutPath(err)))
	}
	cfg.Certificates = []tls.Certificate{pair}
	return cfg
}

// httpJSON has the same port and paths as otlp.HTTP, which is sent in its place.
const httpJSON = "http/json"

func protocol(text string) (otlp.Protocol, error) {
	if strings.EqualFold(text, httpJSON) {
		return otlp.HTTP, nil
	}
	name, err := oneOf(text, string(otlp.HTTP), string(otlp.GRPC))
	return otlp.Protocol(name), err
}

func isGzip(text string) (bool, error) {
	name, err := oneOf(text, "gzip", "none")
	return name == "gzip", err
}

// endpoint does not repeat the text, which may hold a secret.
func endpoint(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, errors.New("it must be an address that starts with https:// or http://, or HOST:PORT for gRPC")
	}
	if u.User != nil || u.RawQuery != "" {
		return nil, errors.New("it can't have a password or a query: put credentials in " + otlpPrefix + "HEADERS")
	}
	u.Path = cmp.Or(u.Path, "/")
	return u, nil
}

// headers does not repeat the text either.
func headers(text string) (map[string]string, error) {
	all := map[string]string{}
	for _, pair := range listItems(text) {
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
		return nil, fmt.Errorf("it must name a PEM file: %w", withoutPath(err))
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return pool, nil
}

// withoutPath keeps a key that was given in place of its file's name out of the log.
func withoutPath(err error) error {
	if opening, ok := errors.AsType[*os.PathError](err); ok {
		return opening.Err
	}
	return err
}
