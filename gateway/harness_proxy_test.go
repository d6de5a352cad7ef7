package gateway_test

import (
	"bytes"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
)

// A commitFault cuts the next connection that commits a write to the ledger or a plan.
type commitFault struct {
	// reachesServer lets the COMMIT through, and drops only its answer.
	reachesServer bool

	// thenDown cuts all other connections too, until the test says otherwise.
	thenDown bool
}

// A commitProxy stands between a store and its Postgres.
type commitProxy struct {
	url   string
	fault atomic.Pointer[commitFault]
	down  atomic.Bool
}

func newCommitProxy(t *testing.T, database string) *commitProxy {
	p := &commitProxy{}
	p.url = proxyPostgres(t, database, uncachedStatements, p.serve)
	return p
}

func (p *commitProxy) serve(client, server net.Conn) {
	var committing atomic.Pointer[commitFault]
	go func() {
		defer func() { _ = server.Close() }()
		wrote := false
		pass(client, server, func(sent []byte) bool {
			if p.down.Load() {
				return false
			}
			wrote = wrote && !bytes.Contains(sent, []byte("begin\x00")) || bytes.Contains(sent, []byte("INSERT INTO ledger")) ||
				bytes.Contains(sent, []byte("UPDATE plans SET state"))
			if wrote && bytes.Contains(sent, []byte("commit\x00")) {
				committing.Store(p.fault.Swap(nil))
			}
			fault := committing.Load()
			return fault == nil || fault.reachesServer
		})
	}()
	pass(server, client, func([]byte) bool {
		fault := committing.Load()
		if fault != nil && fault.thenDown {
			p.down.Store(true)
		}
		return fault == nil
	})
}

// pass copies until one side closes, or allow refuses what was read.
func pass(from, to net.Conn, allow func([]byte) bool) {
	buffer := make([]byte, 1<<16)
	for {
		n, err := from.Read(buffer)
		if err != nil || !allow(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// With no cached statements, the text of each passes a proxy.
const uncachedStatements = "sslmode=disable&default_query_exec_mode=describe_exec"

// forwarding returns a proxy's serve that has forward pass on what a client sends, and leaves the answers alone.
func forwarding(forward func(client, server net.Conn)) func(client, server net.Conn) {
	return func(client, server net.Conn) {
		go func() { forward(client, server); _ = server.Close() }()
		pass(server, client, func([]byte) bool { return true })
	}
}

// proxyPostgres returns an address with the given options. It closes a client once serve returns.
func proxyPostgres(t testing.TB, database, options string, serve func(client, server net.Conn)) string {
	address, err := url.Parse(database)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	host := address.Host
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", host)
			if err != nil {
				t.Error(err)
				return
			}
			go func() { serve(client, server); _ = client.Close() }()
		}
	}()
	address.Host, address.RawQuery = listener.Addr().String(), options
	return address.String()
}
