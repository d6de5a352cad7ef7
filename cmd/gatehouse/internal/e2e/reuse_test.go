package e2e

import (
	"net/url"
	"sync"
	"testing"
)

// atOnce sends one token request 16 times, over two replicas, and returns the
// answers that succeeded.
func atOnce(srv, replica *server, body string) (won []doc) {
	srv.t.Helper()
	var wg sync.WaitGroup
	replies := make([]reply, 16)
	for i := range replies {
		wg.Go(func() { replies[i] = []*server{srv, replica}[i%2].send("POST /oauth/token", body, formType) })
	}
	wg.Wait()
	for _, r := range replies {
		if r.status == 200 {
			won = append(won, r.json())
		} else {
			r.is(400).json().want("error", "invalid_grant")
		}
	}
	return won
}

// serveReplicas starts two servers that share an address, with an app at consent.
func serveReplicas(s *site) (srv, replica *server, a app, consent page) {
	s.t.Helper()
	srv, _ = serveApps(s, "sql.read")
	a = srv.register("An app")
	return srv, s.with("GATEHOUSE_PUBLIC_URL=" + srv.url).serve(), a, a.consent("ada")
}

func TestWithoutGraceACodeOrRefreshTokenWorksOnce(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		srv, replica, a, consent := serveReplicas(s.with("GATEHOUSE_REFRESH_GRACE=0s"))
		allow := func() *url.URL { return consent.visitor.open(a.authorizePath()).form("Allow").submit().leaves() }
		for _, body := range []string{a.exchangeForm(allow()), a.refreshForm(a.exchange(allow()))} {
			won := atOnce(srv, replica, body)
			if len(won) != 1 {
				t.Fatalf("%d of 16 succeeded", len(won))
			}
			srv.agent(won[0].text("access_token")).post(initialize(sessionRevision)).is(401)
			a.refresh(won[0]).is(400)
		}
		wantWords(t, consent.visitor.open("/security").text(),
			"No app is connected", "Authorization code reused", "Refresh token reused", "GATEHOUSE_REFRESH_GRACE=2m")
	})
}

func TestWithGraceEveryRefreshGetsTheSameSuccessor(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		srv, replica, a, consent := serveReplicas(s.with("GATEHOUSE_REFRESH_GRACE=10m"))
		won := atOnce(srv, replica, a.refreshForm(a.exchange(consent.form("Allow").submit().leaves())))
		if len(won) != 16 {
			t.Fatalf("%d of 16 succeeded", len(won))
		}
		for _, tokens := range won {
			tokens.want("refresh_token", won[0].text("refresh_token"))
			srv.agent(tokens.text("access_token")).post(initialize(sessionRevision)).is(200)
		}
		a.refresh(won[0]).is(200)
	})
}
