package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/gatehouse/gatehouse/store"
)

const (
	defaultAddr = "127.0.0.1:8080"
	defaultURL  = "http://" + defaultAddr

	// serverURLSetting is where `serve` leaves its address, for the other commands.
	serverURLSetting = "server_url"
)

// localURL is how a browser on this machine reaches a listener.
func localURL(addr net.Addr) string {
	if tcp, ok := addr.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return fmt.Sprintf("http://localhost:%d", tcp.Port)
	}
	return "http://" + addr.String()
}

func saveServerURL(ctx context.Context, s *store.Store, url string) error {
	return s.Write(ctx, func(tx *store.Tx) error { return tx.SetSetting(ctx, serverURLSetting, []byte(url)) })
}

// serverURL starts the links that a command prints: it is the public URL, or
// else the address of the server that was last started on this store.
func (a *app) serverURL(ctx context.Context, s *store.Store) (string, error) {
	if a.PublicURL != "" {
		return a.PublicURL, nil
	}
	saved, err := s.Setting(ctx, serverURLSetting)
	if errors.Is(err, store.ErrNotFound) {
		return defaultURL, nil
	}
	return string(saved), err
}

// findServerURL is serverURL for a command that needs no store, and creates none.
func (a *app) findServerURL(ctx context.Context) (string, error) {
	if a.PublicURL != "" {
		return a.PublicURL, nil
	}
	s, err := store.OpenExisting(ctx, a.storeConfig())
	if errors.Is(err, store.ErrNoStore) {
		return defaultURL, nil
	} else if err != nil {
		return "", err
	}
	url, err := a.serverURL(ctx, s)
	return url, errors.Join(err, s.Close())
}

// guessServerURL is findServerURL for an address that is only printed.
func (a *app) guessServerURL(ctx context.Context) string {
	url, err := a.findServerURL(ctx)
	if err != nil {
		a.log.Warn("the server's address could not be read from the store: check the one that is printed", "error", err)
	}
	return cmp.Or(url, defaultURL)
}
