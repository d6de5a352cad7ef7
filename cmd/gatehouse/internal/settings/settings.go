// Package settings reads the environment. A wrong setting is an error that
// names it, except that one of OpenTelemetry's is a warning.
package settings

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/oauth/oidc"
)

// Settings are those of one process. Flags override some of them.
type Settings struct {
	DB, SecretKey string
	Token         string

	// NewSecretKey is only for `key rotate`.
	NewSecretKey string

	// AuditRetention is 0 to keep every row.
	AuditRetention time.Duration

	PublicURL      string
	AllowedOrigins []string
	TrustedProxies []netip.Prefix
	RatePerMinute  int64

	// OIDC is nil if there is no team sign-in.
	OIDC            *oidc.Config
	RedirectSchemes []string
	RefreshGrace    time.Duration

	FourEyes                  bool
	WebhookURL, WebhookSecret string

	SQLURL, PolicyFile, Tenant string

	IndexerToken, AdminToken, MetricsToken string
}

type reader struct {
	getenv func(string) string
	errs   []error
}

// Read takes each setting under its own name, or else under the name that obop
// or Midplane has for it.
func Read(getenv func(string) string) (Settings, error) {
	r := &reader{getenv: getenv}
	s := Settings{
		DB:        cmp.Or(r.text("GATEHOUSE_DB", "OBOP_DATABASE_URL"), "sqlite://gatehouse.db"),
		SecretKey: parseOne(r, hexKey, "GATEHOUSE_SECRET_KEY"),
		Token:     r.text("GATEHOUSE_TOKEN", "OBOP_TOKEN"),

		NewSecretKey:   parseOne(r, hexKey, "GATEHOUSE_NEW_SECRET_KEY"),
		AuditRetention: parseOne(r, days, "GATEHOUSE_AUDIT_RETENTION"),

		PublicURL:      parseOne(r, origin, "GATEHOUSE_PUBLIC_URL", "OBOP_PUBLIC_URL"),
		AllowedOrigins: parseList(r, anyOrigin, "GATEHOUSE_ALLOWED_ORIGINS", "OBOP_ALLOWED_ORIGINS"),
		TrustedProxies: parseList(r, network, "GATEHOUSE_TRUSTED_PROXIES"),
		RatePerMinute:  parseOne(r, positive, "GATEHOUSE_RATE_PER_MINUTE", "OBOP_MCP_RATE_PER_MINUTE"),

		OIDC:            r.oidc(),
		RedirectSchemes: parseList(r, appScheme, "GATEHOUSE_REDIRECT_SCHEMES"),
		RefreshGrace:    parseOne(r, grace, "GATEHOUSE_REFRESH_GRACE"),

		FourEyes:      parseOne(r, onOff, "GATEHOUSE_FOUR_EYES"),
		WebhookURL:    parseOne(r, webAddress, "GATEHOUSE_WEBHOOK_URL"),
		WebhookSecret: r.text("GATEHOUSE_WEBHOOK_SECRET"),

		SQLURL:     r.text("GATEHOUSE_SQL_URL", "DATABASE_URL"),
		PolicyFile: r.text("GATEHOUSE_POLICY_FILE", "MIDPLANE_POLICY_FILE"),
		Tenant:     r.text("GATEHOUSE_TENANT_ID", "MIDPLANE_TENANT_ID"),

		IndexerToken: r.text("GATEHOUSE_INDEXER_TOKEN", "INDEXER_TOKEN"),
		AdminToken:   r.text("GATEHOUSE_ADMIN_TOKEN"),
		MetricsToken: r.text("GATEHOUSE_METRICS_TOKEN"),
	}
	parseOne(r, onOff, "GATEHOUSE_UPSTREAM_COMMANDS") // only checked, as the upstream provider reads it by itself
	return s, errors.Join(r.errs...)
}

func (r *reader) lookup(names []string) (name, value string) {
	for _, name := range names {
		if value := strings.TrimSpace(r.getenv(name)); value != "" {
			return name, value
		}
	}
	return "", ""
}

func (r *reader) text(names ...string) string {
	_, value := r.lookup(names)
	return value
}

func parseOne[T any](r *reader, parse func(string) (T, error), names ...string) (parsed T) {
	name, value := r.lookup(names)
	if value == "" {
		return parsed
	}
	parsed, err := parse(value)
	if err != nil {
		r.errs = append(r.errs, fmt.Errorf("%s: %w", name, err))
	}
	return parsed
}

func parseList[T any](r *reader, parse func(string) (T, error), names ...string) []T {
	return parseOne(r, func(value string) (all []T, err error) {
		for _, item := range strings.FieldsFunc(value, func(c rune) bool { return c == ',' || c == ' ' }) {
			parsed, err := parse(item)
			if err != nil {
				return nil, err
			}
			all = append(all, parsed)
		}
		return all, nil
	}, names...)
}

// anyOrigin spells an origin as a browser does in its Origin header.
func anyOrigin(text string) (string, error) {
	u, err := url.Parse(strings.ToLower(text))
	if err != nil || u.Scheme == "" || u.Hostname() == "" || strings.Contains(u.Host, "*") ||
		u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("write a scheme and a host, with no path or wildcard, such as https://gatehouse.example.com")
	}
	if defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]; defaultPort != "" {
		u.Host = strings.TrimSuffix(u.Host, defaultPort)
	}
	return u.Scheme + "://" + u.Host, nil
}

func origin(text string) (string, error) {
	o, err := anyOrigin(text)
	if err == nil && !strings.HasPrefix(o, "https://") && !strings.HasPrefix(o, "http://") {
		return "", errors.New("it must start with https:// or http://")
	}
	return o, err
}

func network(text string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, fmt.Errorf("%q is neither an IP address nor a network such as 10.0.0.0/8", text)
	}
	return prefix, nil
}

func positive(text string) (int64, error) {
	const most = 1_000_000_000_000
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 1 || n > most {
		return 0, fmt.Errorf("%q is not a whole number from 1 to %d", text, most)
	}
	return n, nil
}

func onOff(text string) (bool, error) {
	on, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%q is neither true nor false", text)
	}
	return on, nil
}

// onOffOrUnset is onOff for a setting whose default is neither.
func onOffOrUnset(text string) (*bool, error) {
	on, err := onOff(text)
	return &on, err
}

// webAddress does not repeat the text, which may hold a secret.
func webAddress(text string) (string, error) {
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return "", errors.New("it must be an address that starts with https:// or http://")
	}
	return text, nil
}

func hexKey(text string) (string, error) {
	if key, err := hex.DecodeString(text); err != nil || len(key) != 32 {
		return "", errors.New("it must hold 64 hex digits, as from `openssl rand -hex 32`")
	}
	return text, nil
}

// days takes no other unit, so that 6m, meant as months, can't empty the log.
func days(text string) (time.Duration, error) {
	digits, ok := strings.CutSuffix(text, "d")
	n, err := strconv.Atoi(digits)
	if !ok || err != nil || n < 1 || n > 36500 {
		return 0, fmt.Errorf("%q is not a number of days from 1d to 36500d, such as 90d", text)
	}
	return time.Duration(n) * 24 * time.Hour, nil
}
