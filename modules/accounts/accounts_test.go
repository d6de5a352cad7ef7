package accounts_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

const clerk, addClerk = `{"id":"clerk"}`, `{"id":"clerk","groups":["crm.user"]}`

func TestEveryChangeOfAnAgentWaitsForAnAdministrator(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		for _, c := range []struct{ command, args, shown, account string }{
			{"add", `{"id":"Clerk","groups":["crm.user"]}`, `"name":"groups","before":"","after":"crm.user"`, `"groups":["crm.user"],"state":"active"`},
			{"set_groups", `{"id":"clerk","groups":["platform.admin"]}`, "makes clerk an administrator", `"groups":["platform.admin"],"state":"active"`},
			{"disable", clerk, `"before":"active","after":"disabled"`, `"state":"disabled"`},
			{"enable", clerk, `"before":"disabled","after":"active"`, `"state":"active"`},
			{"disable", `{"id":"clerk","idempotency_key":"again"}`, "Disable the account clerk", `"state":"disabled"`},
			{"offboard", `{"id":"clerk","intent":"They left."}`, "They left.", `"groups":[],"state":"offboarded"`},
		} {
			before := f.call(f.agent, "list", "").is(200)
			plan := f.propose(c.command, c.args)
			f.call(f.agent, "list", "").is(200, before.body)
			f.show(plan).is(200, c.shown)
			f.send("POST", "/api/approve/"+plan, f.agent, "").is(403)
			f.approve(plan).is(200, c.account)
			f.call(f.agent, "get", clerk).is(200, `{"status":"ok","value":{"id":"clerk",`, c.account, `"denied":[]}`)
			wantWords(t, f.auditLog(), `"action":"approved","plan_id":"`+plan+`","proposer":"owner","by":"approver"`)
		}
		wantWords(t, f.auditLog(), `"action":"user_offboarded","by":"approver"`)
	})
}

func TestOnlyAPersonGetsTheSetUpLink(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		plan := f.propose("add", addClerk)
		for name, r := range map[string]reply{"clerk": f.approve(plan), "temp": f.call(f.approver, "add", `{"id":"temp","groups":[]}`)} {
			secret := strings.TrimPrefix(r.is(200).Link, "/setup?token=")
			if user, err := f.people.SetUpLinkUser(t.Context(), secret); err != nil || user != name {
				t.Errorf("the link is for %q (%v), want %s", user, err, name)
			}
			if seen := f.outcome(plan).is(200).body + f.call(f.agent, "add", addClerk).is(200).body + f.show(plan).body + f.auditLog(); strings.Contains(seen, secret) {
				t.Errorf("the link is in %s", seen)
			}
		}
	})
}

func TestAPasswordIsShownNowhere(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		const args = `{"id":"clerk","groups":[],"password":"zq7 and some more","intent":"Add a clerk with zq7 and some more"}`
		plan := f.propose("add", args)
		seen := f.show(plan).is(200, "The agent gave the password").body
		approved := f.approve(plan).is(200)
		seen += approved.body + f.outcome(plan).is(200).body + f.call(f.approver, "add", args).is(400, "already exists").body
		for _, bad := range []string{`"zq7"`, `["zq7"]`, `{"zq7":1}`, `"` + strings.Repeat("zq7", 400) + `"`} {
			seen += f.call(f.agent, "add", `{"id":"temp","groups":[],"password":`+bad+`}`).is(400, "password").body
		}
		f.login("clerk", "zq7 and some more").is(200)
		if seen += f.auditLog(); strings.Contains(seen, "zq7") || strings.Contains(seen, "argon") || approved.Link != "" {
			t.Errorf("a password or a link is in %s", seen)
		}
	})
}

func TestWhatCouldNotSucceedIsRefusedAtOnce(t *testing.T) {
	eachFirm(t, func(_ *testing.T, f *firm) {
		f.call(f.approver, "set_groups", `{"id":"approver","groups":["crm.user"]}`).is(200)
		owner := f.login("owner", password).is(200).Token
		for _, c := range []struct{ command, args, words string }{
			{"add", `{"id":"OWNER","groups":[]}`, "already exists"},
			{"add", `{"id":"two words","groups":[]}`, "not a user name"},
			{"add", `{"id":"clerk","groups":["crm"]}`, "not a group"},
			{"add", `{"id":"clerk","groups":[],"password":"short"}`, "8 to 1024 characters"},
			{"set_groups", `{"id":"owner","groups":[]}`, "last administrator"},
			{"disable", `{"id":"owner"}`, "last administrator"},
			{"offboard", `{"id":"owner"}`, "last administrator"},
			{"enable", clerk, "no user"},
			{"get", `{"id":"a\u0000"}`, "no user"},
		} {
			f.call(f.agent, c.command, c.args).is(400, c.words)
			f.call(owner, c.command, c.args).is(400, c.words)
		}
		f.call(f.approver, "list", "").is(404)
		f.call(f.token("owner", "crm.user"), "list", "").is(404)
		f.call(f.token("approver", tool.AdminGroup), "list", "").is(404)
	})
}

func TestAPlanEndsWithItsGrounds(t *testing.T) {
	eachFirm(t, func(_ *testing.T, f *firm) {
		f.call(f.approver, "add", addClerk).is(200)
		outdated, waiting := f.propose("disable", clerk), f.propose("add", `{"id":"temp","groups":[]}`)
		f.call(f.approver, "set_groups", `{"id":"clerk","groups":[]}`).is(200)
		f.approve(outdated).is(409)

		f.call(f.approver, "set_groups", `{"id":"owner","groups":[]}`).is(200)
		f.approve(waiting).is(409)
		f.call(f.approver, "offboard", `{"id":"owner"}`).is(200)
		f.show(waiting).is(200, `"status":"cancelled"`)
		f.call(f.agent, "list", "").is(401)
		f.call(f.approver, "get", clerk).is(200, `"state":"active"`)
		f.call(f.approver, "get", `{"id":"temp"}`).is(400)
	})
}

func TestNoPlanOrCallGivesAnOffboardedUserAnything(t *testing.T) {
	eachFirm(t, func(_ *testing.T, f *firm) {
		f.call(f.approver, "add", `{"id":"clerk","groups":[]}`).is(200)
		f.call(f.approver, "disable", clerk).is(200)
		groups, enable := f.propose("set_groups", addClerk), f.propose("enable", clerk)
		f.call(f.approver, "offboard", clerk).is(200)

		f.approve(groups).is(409, "clerk is offboarded")
		f.approve(enable).is(409)
		for _, caller := range []string{f.agent, f.approver} {
			f.call(caller, "set_groups", `{"id":"clerk","groups":["sql.read"]}`).is(400, "clerk is offboarded")
		}
		f.call(f.approver, "get", clerk).is(200, `"groups":[],"state":"offboarded"`)
	})
}

// oneToken is a vault that has issued NAME_1.
type oneToken struct{}

func (oneToken) Restore(_ context.Context, text string) (string, []tool.Token, error) {
	if text == "NAME_1" {
		return "masked", []tool.Token{{Name: text}}, nil
	}
	return text, nil, nil
}

// The gateway checks the same a moment earlier, so only a direct call gets here.
func TestTheTransactionChecksAgain(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		f.call(f.approver, "add", addClerk).is(200)
		catalog, err := f.provider.Catalog(t.Context())
		must(t, err)
		offboard := catalog.Tools[len(catalog.Tools)-1]
		for _, c := range []struct{ owner, approver, id, words string }{
			{"clerk", "approver", "owner", "clerk is not an administrator"},
			{"owner", "clerk", "approver", "clerk is not an administrator"},
			{"owner", "approver", "clerk", "has changed"},
			{"owner", "approver", "NAME_1", "mask token"},
		} {
			step, err := offboard.Prepare(t.Context(), tool.Call{
				Caller: tool.Caller{User: c.owner, Credential: "an agent"}, Args: map[string]any{"id": c.id}, Vault: oneToken{},
			})
			if err == nil {
				err = f.store.Write(t.Context(), func(tx *store.Tx) error {
					_, err := step.Run(t.Context(), tool.Scope{Tx: tx, Approval: &tool.Approval{Approver: c.approver, Witness: "another"}})
					return err
				})
			}
			if known, ok := errors.AsType[*tool.Error](err); !ok || !strings.Contains(known.Message, c.words) {
				t.Errorf("%+v: got %v", c, err)
			}
		}
	})
}
