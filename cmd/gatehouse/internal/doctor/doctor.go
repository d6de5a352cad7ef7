// Package doctor checks an installation, and changes nothing.
package doctor

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/settings"
	"github.com/gatehouse/gatehouse/modules/business"
)

// Status is how a check came out.
type Status string

// A warning is a risk. A failure keeps something from working.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failure Status = "failure"
)

// A Finding is the result of one check.
type Finding struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// An Installation is what there is to check.
type Installation struct {
	settings.Settings

	// SettingsErr is from settings.Read, and Unknown from settings.Unknown.
	SettingsErr error
	Unknown     []string

	Getenv func(string) string
}

type checker struct {
	Installation
	findings []Finding

	exportsAudit bool
}

// Run makes every check that an earlier failure doesn't rule out.
func Run(ctx context.Context, installation Installation) []Finding {
	e := &checker{Installation: installation}
	e.checkSettings()
	e.checkTelemetry()
	st := e.checkStore(ctx)
	if st != nil {
		defer func() { _ = st.Close() }() // only read
		e.findings = append(e.findings, CheckProvider(ctx, business.New(st),
			"Run the gatehouse that installed the modules, or a newer one. If the store is damaged, use `gatehouse restore`."))
		e.checkUsers(ctx, st)
		e.checkUpstreams(ctx, st)
	}
	e.checkSQL(ctx, st)
	if st != nil {
		e.checkSavedQueries(ctx, st)
	}
	e.checkDiscovery(ctx)
	return e.findings
}

func (e *checker) pass(check, format string, args ...any) {
	e.findings = append(e.findings, Finding{check, OK, fmt.Sprintf(format, args...), ""})
}

func (e *checker) warn(check, message, remedy string) {
	e.findings = append(e.findings, Finding{check, Warning, message, remedy})
}

func (e *checker) fail(check, message, remedy string) {
	e.findings = append(e.findings, Finding{check, Failure, message, remedy})
}

func (e *checker) checkSettings() {
	const check = "settings"
	if e.SettingsErr == nil {
		e.pass(check, "each has a valid form")
	} else {
		for line := range strings.SplitSeq(e.SettingsErr.Error(), "\n") {
			e.fail(check, line, "Correct it, or unset it.")
		}
	}
	for _, name := range e.Unknown {
		e.warn(check, name+" is no setting, and is ignored", "Check its spelling.")
	}
	const shortest = 16
	for _, secret := range [][2]string{
		{"GATEHOUSE_ADMIN_TOKEN", e.AdminToken}, {"GATEHOUSE_INDEXER_TOKEN", e.IndexerToken},
		{"GATEHOUSE_METRICS_TOKEN", e.MetricsToken}, {"GATEHOUSE_WEBHOOK_SECRET", e.WebhookSecret},
	} {
		if n := len(secret[1]); n > 0 && n < shortest {
			e.warn(check, secret[0]+" is short enough to guess", "Make one with `openssl rand -hex 32`.")
		}
	}
	if u, err := url.Parse(e.PublicURL); err == nil && u.Scheme == "http" {
		if addr, _ := netip.ParseAddr(u.Hostname()); u.Hostname() != "localhost" && !addr.IsLoopback() {
			e.warn(check, "GATEHOUSE_PUBLIC_URL is not https, so tokens and passwords travel in the clear", "Put a TLS proxy in front, and name its address.")
		}
	}
}
