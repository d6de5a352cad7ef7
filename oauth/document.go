package oauth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/gatehouse/gatehouse/oauth/publicnet"
	"github.com/gatehouse/gatehouse/store"
)

const (
	fetchTimeout     = 5 * time.Second
	maxFetches       = 8
	documentLifetime = 10 * time.Minute
	maxDocuments     = 256
)

var errBusy = errors.New("too many documents are being fetched")

// documents fetches Client ID Metadata Documents. It is the one request that a
// stranger can make the server send.
type documents struct {
	http    *http.Client
	now     func() time.Time
	flights singleflight.Group

	// Clients that someone has allowed fetch in slots of their own, which
	// strangers can't fill by naming slow hosts.
	strangerSlots, knownSlots chan struct{}

	mu    sync.Mutex
	cache map[string]cachedDocument
}

type cachedDocument struct {
	body    []byte
	expires time.Time
}

// newDocuments dials only what mayDial admits. Nil roots are the system's.
func newDocuments(now func() time.Time, mayDial func(netip.Addr) bool, roots *x509.CertPool) *documents {
	transport := publicnet.Transport(mayDial)
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return &documents{
		http: &http.Client{
			Timeout:       fetchTimeout,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			Transport:     transport,
		},
		now:           now,
		strangerSlots: make(chan struct{}, maxFetches),
		knownSlots:    make(chan struct{}, maxFetches),
		cache:         map[string]cachedDocument{},
	}
}

// documentHost returns the host of a client_id that names a metadata document,
// and "" for any other.
func documentHost(id string) string {
	u, ok := parseURL(id)
	if !ok || u.Scheme != "https" || u.Hostname() == "" || len(u.Path) < 2 ||
		slices.ContainsFunc(strings.Split(u.Path, "/"), func(part string) bool { return part == "." || part == ".." }) {
		return ""
	}
	return strings.ToLower(u.Host)
}

// documentClient reads the client that a URL describes.
func (s *Server) documentClient(ctx context.Context, id string) (client, error) {
	_, err := s.storedClient(ctx, id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return client{}, err
	}
	body, err := s.documents.get(ctx, id, err == nil)
	if errors.Is(err, errBusy) {
		return client{}, badRequest("temporarily_unavailable", "The server is busy reading the documents of other applications. Try again in a few seconds.")
	}
	if err != nil {
		// The cause would tell a stranger which internal names exist.
		s.cfg.Log.Warn("a client's metadata document could not be fetched", "client_id", id, "error", err)
		return client{}, badRequest("invalid_client", fmt.Sprintf(
			"The application's metadata document could not be fetched. It must be on a public address, and answer 200 with at most %d bytes within %s. The server's log has the cause.",
			maxBody, fetchTimeout))
	}
	m, refused := parseMetadata(body)
	switch {
	case refused != nil:
		return client{}, badRequest("invalid_client", "The application's metadata document is not valid. "+refused.Description)
	case m.ID != id:
		return client{}, badRequest("invalid_client", "The client_id in the application's metadata document is not the document's address.")
	case m.Method != "" && m.Method != "none" && !slices.Contains(m.Methods, "none"):
		return client{}, badRequest("invalid_client", "The application's metadata document must allow the token endpoint authentication method none.")
	}
	c, refused := m.client(s.cfg.RedirectSchemes)
	if refused != nil {
		return client{}, badRequest("invalid_client", "The application's metadata document is not valid. "+refused.Description)
	}
	s.documents.keep(id, body)
	return c, nil
}

// fresh is also false once the clock is set back to before the fetch.
func (c cachedDocument) fresh(now time.Time) bool {
	left := c.expires.Sub(now)
	return left > 0 && left <= documentLifetime
}

func (d *documents) get(ctx context.Context, address string, known bool) ([]byte, error) {
	d.mu.Lock()
	cached := d.cache[address]
	d.mu.Unlock()
	if cached.fresh(d.now()) {
		return cached.body, nil
	}
	slots := d.strangerSlots
	if known {
		slots = d.knownSlots
	}
	body, err, _ := d.flights.Do(address, func() (any, error) {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
			// Others may be waiting for this answer.
			return d.fetch(context.WithoutCancel(ctx), address)
		default:
			return nil, errBusy
		}
	})
	if err != nil {
		return nil, err
	}
	return body.([]byte), nil
}

// keep caches a valid document. Reading one doesn't extend its life.
func (d *documents) keep(address string, body []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.cache[address].fresh(d.now()) {
		return
	}
	for other := range d.cache {
		if len(d.cache) < maxDocuments {
			break
		}
		delete(d.cache, other)
	}
	d.cache[address] = cachedDocument{body, d.now().Add(documentLifetime)}
}

func (d *documents) fetch(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "gatehouse")
	response, err := d.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("its host answered %d", response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if len(body) > maxBody {
		return nil, fmt.Errorf("it is larger than %d bytes", maxBody)
	}
	return body, err
}
