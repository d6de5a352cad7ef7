package oauth

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

const (
	unusedClientLifetime = 24 * time.Hour

	// usedClientLifetime counts from the end of a client's last grant.
	usedClientLifetime = 90 * 24 * time.Hour

	// evictionDelay is how long a registration is safe from eviction, and counts
	// against its network.
	evictionDelay = time.Hour

	// renewalPause is how long a repeated registration writes nothing.
	renewalPause = time.Minute
)

// ServeRegister registers a public client (RFC 7591).
func (s *Server) ServeRegister(w http.ResponseWriter, r *http.Request) {
	registered, err := s.register(r)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	writeJSON(w, http.StatusCreated, struct {
		clientMetadata
		IssuedAt int64 `json:"client_id_issued_at"`
	}{registered, s.cfg.Store.Now().Unix()})
}

func (s *Server) register(r *http.Request) (clientMetadata, error) {
	body, err := readBody(r)
	if err != nil {
		return clientMetadata{}, err
	}
	asked, refused := parseMetadata(body)
	if refused != nil {
		return clientMetadata{}, refused
	}
	c, refused := asked.client(s.cfg.RedirectSchemes)
	if refused != nil {
		return clientMetadata{}, refused
	}
	// Equal registrations share an id, and so one row. A hosted application
	// that registers once for each of its users never meets a limit.
	c.id = s.mac("oauth client id", c.name+"\n"+strings.Join(c.redirects, " "))
	if err := s.saveRegistration(r.Context(), c, networkOf(s.cfg.ClientAddress(r))); err != nil {
		return clientMetadata{}, err
	}
	grants := []string{codeGrant}
	if len(asked.GrantTypes) == 0 || slices.Contains(asked.GrantTypes, refreshGrant) {
		grants = append(grants, refreshGrant)
	}
	return clientMetadata{ID: c.id, Name: c.name, Redirects: c.redirects, GrantTypes: grants, ResponseTypes: []string{"code"}, Method: "none"}, nil
}

func (s *Server) saveRegistration(ctx context.Context, c client, network string) error {
	// A flood is answered before it queues for the writer that calls need.
	now := s.cfg.Store.Now()
	var seen int64
	err := s.cfg.Store.QueryRow(ctx, `SELECT seen_at FROM oauth_clients WHERE id = $1 AND expires_at > $2`, c.id, now.UnixMilli()).Scan(&seen)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	stored := err == nil
	if stored && seen > now.Add(-renewalPause).UnixMilli() {
		return nil
	}
	if _, err := s.checkClientLimits(ctx, s.cfg.Store, c.id, network); err != nil {
		if _, full := errors.AsType[*refusal](err); full && stored {
			return nil // it works, but is not renewed
		}
		return err
	}
	return s.cfg.Store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Lock(ctx, "oauth clients"); err != nil {
			return err
		}
		evict, err := s.checkClientLimits(ctx, tx, c.id, network)
		if err != nil {
			return err
		}
		if evict != "" {
			_, err := tx.Exec(ctx, `DELETE FROM oauth_clients WHERE id = $1 AND used = FALSE AND seen_at <= $2`,
				evict, s.cfg.Store.Now().Add(-evictionDelay).UnixMilli())
			if err != nil {
				return err
			}
		}
		return s.saveClient(ctx, tx, c, network)
	})
}

// checkClientLimits refuses a client past the limits, or names one that must make way.
// A renewal counts against its network too, or one network could gather
// registrations hour by hour until it holds every place.
func (s *Server) checkClientLimits(ctx context.Context, r store.Reader, id, network string) (evict string, err error) {
	recent := s.cfg.Store.Now().Add(-evictionDelay).UnixMilli()
	var known, fromNetwork, unused int
	err = r.QueryRow(ctx, `SELECT (SELECT count(*) FROM oauth_clients WHERE id = $1),
		(SELECT count(*) FROM oauth_clients WHERE network = $2 AND NOT used AND seen_at > $3 AND seen_at <= $4 AND id <> $1)`,
		id, network, recent, s.latestEnd(0)).Scan(&known, &fromNetwork)
	if err != nil {
		return "", err
	}
	if fromNetwork >= s.limits.clientsPerNetwork {
		return "", &refusal{http.StatusTooManyRequests, "temporarily_unavailable", "Too many applications have registered from this address. Try again within an hour."}
	}
	if known > 0 {
		return "", nil
	}
	err = r.QueryRow(ctx, `SELECT count(*) FROM oauth_clients WHERE used = FALSE`).Scan(&unused)
	if err != nil || unused < s.limits.unusedClients {
		return "", err
	}
	err = r.QueryRow(ctx, `SELECT id FROM oauth_clients WHERE used = FALSE AND seen_at <= $1 ORDER BY seen_at LIMIT 1`, recent).Scan(&evict)
	if errors.Is(err, store.ErrNotFound) {
		return "", &refusal{http.StatusTooManyRequests, "temporarily_unavailable", "Too many applications have registered. Try again within an hour."}
	}
	return evict, err
}

// networkOf groups IPv6 addresses by /48, all of which one caller may hold.
func networkOf(address string) string {
	address, _, _ = strings.Cut(address, "/")
	ip, err := netip.ParseAddr(address)
	if err != nil {
		return "unknown"
	}
	if ip = ip.Unmap(); ip.Is4() {
		return ip.String()
	}
	return netip.PrefixFrom(ip, 48).Masked().String()
}
