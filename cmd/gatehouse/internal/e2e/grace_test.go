package e2e

import (
	"os"
	"regexp"
	"testing"
)

func TestByDefaultSessionsThatRefreshAtOnceKeepTheirGrant(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		srv, replica, a, consent := serveReplicas(s)
		first := a.exchange(consent.form("Allow").submit().leaves())
		won := atOnce(srv, replica, a.refreshForm(first))
		if len(won) != 16 {
			t.Fatalf("%d of 16 succeeded", len(won))
		}
		for _, tokens := range won {
			tokens.want("access_token", won[0].text("access_token"))
		}
		agent := replica.agent(won[0].text("access_token"))
		agent.post(initialize(sessionRevision)).is(200)

		// The other replica knows that the new token is in use.
		a.refresh(first).is(400)
		agent.post(initialize(sessionRevision)).is(401)
	})
}

func TestDeployFilesSetTheRefreshGrace(t *testing.T) {
	t.Parallel()
	setting := regexp.MustCompile(`(?m)^[^#\n]*GATEHOUSE_REFRESH_GRACE=2m$`)
	for _, name := range []string{"Dockerfile", "compose/defaults.env", "demo/run", "kubernetes/kustomization.yaml", "systemd/gatehouse.service"} {
		text, err := os.ReadFile(deployDir + name)
		must(t, err)
		if !setting.Match(text) {
			t.Errorf("%s doesn't set it", name)
		}
	}
}
