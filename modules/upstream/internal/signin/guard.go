package signin

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/oauth/publicnet"
)

const (
	requestTimeout = 10 * time.Second

	// RefreshTimeout is longer, as a grant may be lost with an answer that nobody waits for.
	RefreshTimeout = 40 * time.Second
)

// A guard sends the requests to addresses that a server has named. They must be https
// and public, unless the operator has named their host too.
type guard struct {
	// named has host:port, or a host alone for all its ports.
	named []string

	trusted, checked http.RoundTripper
}

func newGuard(config Config) *guard {
	g := &guard{trusted: http.DefaultTransport, checked: publicnet.Transport(publicnet.IsPublic)}
	for _, address := range []string{config.URL, config.Issuer} {
		if u, err := url.Parse(address); err == nil && u.Host != "" {
			g.named = append(g.named, hostPort(u))
		}
	}
	for _, host := range config.Hosts {
		u := &url.URL{Host: host}
		if u.Port() == "" {
			g.named = append(g.named, strings.ToLower(u.Hostname()))
		} else {
			g.named = append(g.named, hostPort(u))
		}
	}
	return g
}

func hostPort(u *url.URL) string {
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
}

func (g *guard) isNamed(u *url.URL) bool {
	return slices.Contains(g.named, hostPort(u)) || slices.Contains(g.named, strings.ToLower(u.Hostname()))
}

// An addressError is an address that the guard refuses.
type addressError struct {
	address *url.URL
	fault   string
}

func (e *addressError) Error() string {
	return fmt.Sprintf("the server names %s, which is %s; if you trust it, add %.200q to `hosts` in the manifest's [upstream.oauth]",
		shown(e.address.String()), e.fault, e.address.Host)
}

const notPublic = "not a public address"

func (g *guard) checkForm(u *url.URL) error {
	switch {
	case u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || u.User != nil:
		return errors.New("the server's metadata lacks an address, or has one that is no plain web address")
	case u.Scheme != "https" && !g.isNamed(u):
		return &addressError{u, "not https"}
	}
	return nil
}

func (g *guard) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := g.checkForm(r.URL); err != nil {
		return nil, plainError{err}
	}
	if g.isNamed(r.URL) {
		return g.trusted.RoundTrip(r)
	}
	response, err := g.checked.RoundTrip(r)
	if errors.Is(err, publicnet.ErrNotPublic) {
		err = plainError{&addressError{r.URL, notPublic}}
	}
	return response, err
}

// check is for an address that is used later, or by the person's browser.
func (g *guard) check(ctx context.Context, address string) error {
	u, err := url.Parse(address)
	if err != nil {
		u = &url.URL{}
	}
	if err := g.checkForm(u); err != nil || g.isNamed(u) {
		return err
	}
	found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", u.Hostname())
	if err != nil {
		return &addressError{u, "not found by this machine's DNS"}
	}
	if slices.ContainsFunc(found, func(ip netip.Addr) bool { return !publicnet.IsPublic(ip) }) {
		return &addressError{u, notPublic}
	}
	return nil
}

// A plainError passes through the HTTP client and the libraries, to be shown as it is.
type plainError struct{ error }

// unreached words a request that got no usable answer. It never quotes err, which may hold the server's text.
func unreached(address string, err error) error {
	if plain, ok := errors.AsType[plainError](err); ok {
		return plain.error
	}
	_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch request, unanswered := errors.AsType[*url.Error](err); {
	case distrusted:
		return fmt.Errorf("%s has a TLS certificate that is not trusted", shown(address))
	case unanswered && request.Timeout():
		return fmt.Errorf("%s did not answer in time", shown(address))
	case unanswered:
		return fmt.Errorf("%s can't be reached", shown(address))
	default:
		return fmt.Errorf("%s gave an answer that is not OAuth", shown(address))
	}
}
