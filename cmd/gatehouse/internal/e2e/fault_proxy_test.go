package e2e

import (
	"io"
	"net"
	"net/url"
	"sync"
	"testing"
)

// A freezer is a TCP proxy before a test's Postgres. Frozen, it accepts
// connections and passes nothing on, as a server that hangs does.
type freezer struct {
	url  string
	gate sync.RWMutex
}

func newFreezer(t *testing.T, database string) *freezer {
	t.Helper()
	address, err := url.Parse(database)
	must(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	backend := address.Host
	address.Host = listener.Addr().String()
	f := &freezer{url: address.String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).Dial("tcp", backend)
			if err != nil {
				_ = client.Close()
				continue
			}
			go f.pass(client, server)
			go f.pass(server, client)
		}
	}()
	return f
}

func (f *freezer) pass(to io.WriteCloser, from io.Reader) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		f.gate.RLock()
		_, writeErr := to.Write(buffer[:n])
		f.gate.RUnlock()
		if readErr != nil || writeErr != nil {
			return
		}
	}
}

func (f *freezer) freeze(t *testing.T) (thaw func()) {
	f.gate.Lock()
	thaw = sync.OnceFunc(f.gate.Unlock)
	t.Cleanup(thaw)
	return thaw
}
