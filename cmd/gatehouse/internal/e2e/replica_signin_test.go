package e2e

import "testing"

func TestACeremonyEndsOnAnotherReplicaThanItBegan(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	p.knows("1", "grace@example.com")
	s := newTeamSite(t, "GATEHOUSE_OIDC_ISSUER="+p.url, "GATEHOUSE_OIDC_CLIENT_ID=gatehouse", "GATEHOUSE_OIDC_CLIENT_SECRET=team-secret",
		"GATEHOUSE_OIDC_NAME=Team ID")
	s.person("ada", "sql.read")
	lb, b := s.balance(2), newBrowser(t)
	// A page's files would take turns too, so each step names its replica.
	on := func(replica int) *browser {
		lb.route(lb.replicas[replica])
		return b
	}

	on(0).open(lb.url + "/signin").addAuthenticator()
	on(1).signIn("ada").press("Security")
	on(0).press("Add a passkey").fill("Name", "Work laptop")
	on(1).press("Add passkey").press("I have saved them").sees("Work laptop").press("Sign out")
	on(0).open(lb.url + "/security").signIn("ada").isAt("/signin/code")
	on(1).press("Use a passkey").isAt("/security").press("Sign out")

	on(0).press("Continue with Team ID")
	on(1).press("That is me").isAt("/")
	on(0).open(lb.url + "/security").sees("grace@example.com")
}
