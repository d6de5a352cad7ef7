package postgres

import (
	"testing"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestASecretKeyIsHiddenAndStillJoins(t *testing.T) {
	const token = "5ec2e700-0000-4000-8000-000000000001"
	url := execute(t, storetest.Database(t), `
		CREATE TABLE invitations (team int, token uuid, PRIMARY KEY (team, token));
		CREATE TABLE visits (invitation uuid, team int, page text, FOREIGN KEY (team, invitation) REFERENCES invitations);
		INSERT INTO invitations VALUES (7, '`+token+`');
		INSERT INTO visits VALUES ('`+token+`', 7, 'home')`)
	text, err := Propose(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	catalog, err := ReadCatalog(url)
	if err != nil {
		t.Fatal(err)
	}
	p := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, text), ApplyFile: true})
	rules := p.current.Load().databases[0].policy
	if warnings := append(rules.Risks(catalog), rules.Check(catalog)...); len(warnings) > 0 {
		t.Errorf("the proposal has warnings: %q", warnings)
	}
	got := query(t, p, writer(), `SELECT token, invitation, v.team, page FROM invitations i JOIN visits v ON v.invitation = i.token`).body
	has(t, got, `"team":7,"page":"home"`, `"rowCount":1`)
	lacks(t, got, token)
}
