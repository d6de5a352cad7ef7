package oauth

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/oauth/publicnet"
)

// A documentMock serves metadata documents on loopback.
type documentMock struct {
	*httptest.Server
	connections atomic.Int64
}

// hostDocuments starts a mock, which the fixture's server trusts and may dial.
func (f *fixture) hostDocuments() *documentMock {
	m := &documentMock{Server: httptest.NewUnstartedServer(http.HandlerFunc(serveDocument))}
	m.Config.ErrorLog = log.New(io.Discard, "", 0)
	m.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			m.connections.Add(1)
		}
	}
	m.StartTLS()
	f.Cleanup(m.Close)
	roots := x509.NewCertPool()
	roots.AddCert(m.Certificate())
	f.documents = newDocuments(f.clock.Now, netip.Addr.IsLoopback, roots)
	return m
}

// serveDocument gives a valid document, but for what the path names.
func serveDocument(w http.ResponseWriter, r *http.Request) {
	id, redirect, more := "https://"+r.Host+r.URL.Path, callback, ""
	switch r.URL.Path {
	case "/chatgpt":
		more = `,"token_endpoint_auth_method":"private_key_jwt","token_endpoint_auth_methods_supported":["private_key_jwt","none"]`
	case "/confidential":
		more = `,"token_endpoint_auth_method":"private_key_jwt"`
	case "/large":
		more = strings.Repeat(" ", maxBody)
	case "/malformed":
		more = ","
	case "/foreign":
		id += "x"
	case "/plain-redirect":
		redirect = "http://app.example/"
	case "/missing":
		w.WriteHeader(http.StatusNotFound)
	case "/moved":
		if r.URL.RawQuery == "" {
			w.Header().Set("Location", "/moved?here")
			w.WriteHeader(http.StatusFound)
		}
	case "/silent":
		<-r.Context().Done()
		return
	}
	_, _ = fmt.Fprintf(w, `{"client_id":%q,"client_name":"Hosted","redirect_uris":[%q]%s}`, id, redirect, more)
}

func TestADocumentIsFetchedAndCached(t *testing.T) {
	each(t, func(f *fixture) {
		mock := f.hostDocuments()
		f.app = mock.URL + "/chatgpt"
		request, err := f.authorize("")
		f.must(err)
		equal(f, "name", request.ClientName, "Hosted")
		equal(f, "host", "https://"+request.ClientHost, mock.URL)
		equal(f, "an unlisted address", f.refused("redirect_uri=https://other.example/").Redirect, "")
		equal(f, "clients stored before consent", f.count("oauth_clients"), 1)

		f.clock.Advance(documentLifetime - time.Second)
		tokens := f.connect()
		equal(f, "fetches", mock.connections.Load(), 1)
		f.clock.Advance(time.Second)
		f.connect()
		equal(f, "fetches after ten minutes", mock.connections.Load(), 2)

		f.clock.Advance(documentLifetime)
		f.refresh(tokens.Refresh, "").ok()
		f.redeem("code", "client_id="+mock.URL+"/new").want(http.StatusUnauthorized, "invalid_client")
		equal(f, "fetches after token requests", mock.connections.Load(), 2)

		f.clock.Advance(-time.Hour)
		f.connect()
		equal(f, "fetches on a clock set back", mock.connections.Load(), 3)
	})
}

func TestBadDocumentsAreRefusedAndNotCached(t *testing.T) {
	each(t, func(f *fixture) {
		mock := f.hostDocuments()
		for i, path := range []string{"/confidential", "/large", "/malformed", "/foreign", "/plain-redirect", "/missing", "/moved"} {
			refused := f.refused("client_id=" + mock.URL + path)
			equal(f, path, refused.Code, "invalid_client")
			equal(f, path, refused.Redirect, "")
			equal(f, "fetches", mock.connections.Load(), int64(i+1))
		}
		equal(f, "cached", len(f.documents.cache), 0)

		equal(f, "timeout", f.documents.http.Timeout, fetchTimeout)
		f.documents.http.Timeout = 50 * time.Millisecond
		equal(f, "a silent host", f.refused("client_id="+mock.URL+"/silent").Code, "invalid_client")

		f.documents = newDocuments(f.clock.Now, netip.Addr.IsLoopback, x509.NewCertPool())
		equal(f, "an untrusted certificate", f.refused("client_id="+mock.URL+"/valid").Code, "invalid_client")
	})
}

func TestTheRealFetcherNeverDialsTheLoopbackMock(t *testing.T) {
	each(t, func(f *fixture) {
		guarded := f.documents
		mock := f.hostDocuments()
		f.documents = guarded
		for _, base := range []string{mock.URL, strings.Replace(mock.URL, "127.0.0.1", "[::ffff:127.0.0.1]", 1)} {
			equal(f, base, f.refused("client_id="+base+"/valid").Code, "invalid_client")
			_, err := f.documents.fetch(f.Context(), base+"/valid")
			equal(f, "refused for its address", errors.Is(err, publicnet.ErrNotPublic), true)
		}
		equal(f, "connections", mock.connections.Load(), 0)
	})
}

func TestStrangersCannotCrowdOutAKnownDocument(t *testing.T) {
	each(t, func(f *fixture) {
		mock := f.hostDocuments()
		f.app = mock.URL + "/valid"
		f.connect()
		f.clock.Advance(documentLifetime)
		for range maxFetches {
			f.documents.strangerSlots <- struct{}{}
		}
		equal(f, "a stranger", f.refused("client_id="+mock.URL+"/new").Code, "temporarily_unavailable")
		f.connect()

		for i := range 2 * maxDocuments {
			f.documents.keep(fmt.Sprint(i), nil)
		}
		equal(f, "cached", len(f.documents.cache), maxDocuments)
	})
}
