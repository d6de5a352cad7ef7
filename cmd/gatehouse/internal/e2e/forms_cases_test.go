package e2e

import (
	"fmt"
	"time"
)

// formCases has every form, in runs that each start from a new site.
func formCases() map[string][]formCase {
	return map[string][]formCase{
		"agents": agentForms(), "password": passwordForms(), "authenticator": authenticatorForms(), "passkeys": passkeyForms(),
		"users": userForms(), "modules": moduleForms(), "records": recordForms(), "decisions": decisionForms(), "undo": undoForms(),
		"servers": serverForms(),
	}
}

// at opens a page, and follows links from it.
func at(path string, links ...string) func(*formWorld) {
	return func(w *formWorld) {
		w.visit(path)
		for _, link := range links {
			w.press(link)
		}
	}
}

func agentForms() []formCase {
	return []formCase{
		{
			route: "/security/tokens", button: "Create token", result: "Copy your token", secret: "#token", change: "token_created", lapse: agedSignIn, kept: true,
			fill: func(w *formWorld) {
				w.visit("/security/tokens").fill("Label", "Nightly").click("Read-only").click("1 day").tickOnly("crm.user")
			},
		},
		{route: "/security/revoke", fill: at("/security"), button: "Revoke", result: "Revoked.", change: "token_revoked", lapse: endedSignIn},
		{
			route: "/security/containment", button: "Clear containment", result: "is cleared", change: "containment_cleared", lapse: endedSignIn,
			fill: func(w *formWorld) { w.containedToken(); w.visit("/security") },
		},
		{
			route: "/manage/agents/containment", button: "Clear containment", result: "is cleared", change: "containment_cleared", lapse: agedSignIn,
			fill: func(w *formWorld) { w.containedToken(); w.visit("/manage/agents") },
		},
		{
			route: "/manage/budgets/reset", button: "Reset", result: "budget is reset", change: "budget_reset", lapse: agedSignIn,
			fill: func(w *formWorld) { w.spentBudget(); w.visit("/manage/budgets") },
		},
		{route: "/manage/agents/revoke", fill: at("/manage/agents"), button: "Revoke", result: "Revoked.", change: "token_revoked", lapse: endedSignIn},
	}
}

func serverForms() []formCase {
	var upstream *server
	return []formCase{
		{
			// The result is the other gateway's page.
			route: "/security/servers/:id/connect", button: "Connect", result: "User name", lapse: agedSignIn,
			fill: func(w *formWorld) {
				if upstream == nil {
					far := newSite(w.t)
					far.person("far-ada", "crm.user")
					upstream = far.serve()
					w.site.run("module", "install", w.site.file("stores.toml", fmt.Sprintf(storesManifest, upstream.url+"/mcp")))
				}
				w.visit("/security")
			},
		},
		{
			route: "/security/servers/:id/disconnect", button: "Disconnect", result: "You are disconnected", change: "server_disconnected", lapse: endedSignIn,
			fill: func(w *formWorld) {
				if w.changes("server_connected") == 0 {
					w.visit("/security").press("Connect").signIn("far-ada").press("Allow")
				}
				w.visit("/security")
			},
		},
	}
}

func passwordForms() []formCase {
	return []formCase{
		{
			route: "/security/end", button: "End", result: "That sign-in has ended", change: "login_revoked", lapse: endedSignIn,
			fill: func(w *formWorld) { w.link.restLogin("ada"); w.visit("/security") },
		},
		{
			route: "/security/end-others", button: "End all others", result: "other sign-ins have ended", lapse: endedSignIn,
			fill: func(w *formWorld) {
				w.link.restLogin("ada")
				w.link.restLogin("ada")
				w.visit("/security").fits("security-sign-ins")
			},
		},
		{
			route: "/security/password", button: "Save password", result: "password is changed", change: "password_changed", lapse: agedSignIn,
			fill: func(w *formWorld) {
				w.visit("/security/password").fill("Current password", password).choosePassword(password)
			},
		},
		{route: "/signout", fill: at("/logout"), button: "Sign out", result: "Sign in", change: "browser_revoked"},
		{
			route: "/signin", button: "Sign in", result: "Home", change: "signed_in",
			fill: func(w *formWorld) { w.visit("/signin").fill("User name", "ada").fill("Password", password) },
		},
		// Her own reset signs ada out, and the link must still reach her.
		{
			route: "/manage/users/:name/reset", fill: at("/manage/users/ada/reset"),
			button: "Reset sign-in", result: "Copy the set-up link", secret: "#link", change: "user_reset", lapse: agedSignIn,
		},
		{
			route: "/setup", button: "Save password", result: "Home", change: "set_up_link_used",
			fill: func(w *formWorld) { w.open(w.secret).choosePassword(password) },
		},
	}
}

func authenticatorForms() []formCase {
	return []formCase{
		{
			route: "/security/totp", button: "Turn on", result: "Save your recovery codes", secret: "#codes", change: "totp_added", lapse: agedSignIn, keptAs: "Scan this",
			fill: func(w *formWorld) {
				if w.address().Path != "/security/totp" {
					w.secret = w.visit("/security/totp").texts("#secret")[0]
				}
				wantList(w.t, w.reload().texts("#secret"), w.secret)
				w.fill("Code", codeAt(w.t, w.secret, time.Now().Add(30*time.Second)))
			},
		},
		{
			route: "/security/recovery", button: "Make new codes", result: "no longer work", secret: "#codes", change: "recovery_codes_created", lapse: agedSignIn,
			fill: func(w *formWorld) { w.visit("/security").press("New codes").fits("confirm-new-codes") },
		},
		{
			route: "/signin/code", button: "Continue", result: "Home", change: `"method":"recovery_code"`,
			fill: func(w *formWorld) { w.visit("/signin").signIn("ada").fill("Code", w.takeRecoveryCode()) },
		},
		{route: "/security/totp/remove", fill: at("/security", "Turn off"), button: "Turn off", result: "is removed", change: "totp_removed", lapse: agedSignIn},
	}
}

func passkeyForms() []formCase {
	return []formCase{
		{
			route: "/security/passkeys", button: "Add passkey", result: "passkey is added", secret: "#codes", change: "passkey_added", lapse: agedSignIn, kept: true,
			fill: func(w *formWorld) { w.addAuthenticator(); w.visit("/security/passkeys").fill("Name", "Laptop") },
		},
		{route: "/security/passkeys/alone", fill: at("/security"), button: "Allow alone", result: "by itself", change: "passkey_alone_allowed", lapse: agedSignIn},
		{route: "/signin/passkey", fill: at("/signin"), button: "Use a passkey", result: "Home", change: `"method":"passkey"`},
		{route: "/security/passkeys/remove", fill: at("/security"), button: "Remove", result: "is removed", change: "passkey_removed", lapse: agedSignIn},
	}
}

func userForms() []formCase {
	const bob = "/manage/users/bob"
	return []formCase{
		{
			route: "/manage/new-user", button: "Add user", result: "Copy the set-up link", secret: "#link", change: "user_added", lapse: agedSignIn, kept: true,
			fill: func(w *formWorld) { w.visit("/manage/new-user").fill("User name", "bob").tickOnly("crm.user") },
		},
		{
			route: "/manage/users/:name", button: "Save groups", result: "groups are saved", change: "groups_set", lapse: agedSignIn, kept: true,
			fill: func(w *formWorld) { w.visit(bob).tickOnly("sql.read") },
		},
		{
			route: "/manage/users/:name/attributes", button: "Save attributes", result: "attributes are saved", change: "attributes_set", lapse: agedSignIn, kept: true,
			fill: func(w *formWorld) { w.visit(bob).fill("Name", "store").fill("Value", "2") },
		},
		{route: "/manage/users/:name/disable", fill: at(bob), button: "Disable", result: "is disabled", change: "user_disabled", lapse: agedSignIn},
		{route: "/manage/users/:name/enable", fill: at(bob), button: "Enable", result: "is enabled", change: "user_enabled", lapse: agedSignIn},
		{
			route: "/manage/users/:name/offboard", button: "Offboard for good", result: "is offboarded", change: "user_offboarded", lapse: agedSignIn,
			fill: func(w *formWorld) { w.visit(bob+"/offboard").fill("Type the user name", "bob") },
		},
	}
}

func moduleForms() []formCase {
	manifest := func(w *formWorld) { w.visit("/manage/modules/new").chooseFile("fleet.toml", fleetManifest) }
	plan := func(w *formWorld) { manifest(w); w.press("Show the plan") }
	return []formCase{
		{route: "/manage/modules/plan", fill: manifest, button: "Show the plan", result: "Install fleet", lapse: agedSignIn, keptAs: "Licence plate."},
		{route: "/manage/modules/new", fill: plan, button: "Edit the manifest", result: "Use a manifest", lapse: agedSignIn, keptAs: "Licence plate."},
		{route: "/manage/modules/apply", fill: plan, button: "Apply", result: "Done: Install fleet", change: `"fleet"`, lapse: agedSignIn, keptAs: "Licence plate."},
		{
			route: "/manage/policy", button: "Try it", result: "Denied.", lapse: endedSignIn, kept: true,
			fill: func(w *formWorld) { w.visit("/manage/policy").fill("Statement", "SELECT * FROM cards") },
		},
		{route: "/audit/check", fill: at("/audit"), button: "Verify now", result: "Audit", lapse: endedSignIn},
	}
}

func recordForms() []formCase {
	return []formCase{
		{
			route: "/records/:model/new", button: "Save", result: "was saved", change: "m_lead", lapse: endedSignIn, kept: true,
			fill: func(w *formWorld) {
				w.visit("/records/lead/new").fill("Title", "Bolts").fill("Expected close", "25.12.2099")
			},
		},
		{
			route: "/records/:model/:id/edit", button: "Save", result: "was saved", change: "lead__update", lapse: endedSignIn, kept: true,
			fill: func(w *formWorld) { w.visit("/records/lead").press("Bolts").press("Edit").fill("Contact name", "Kim") },
		},
		{
			route: "/records/:model/:id/run/:command", button: "Qualify", result: "Qualify: done", change: "lead__qualify", lapse: endedSignIn,
			fill: func(w *formWorld) { w.visit("/records/lead").press("Bolts") },
		},
		{
			route: "/records/:model/ticked", button: "Change “Contact name” of 1 record", result: "Change: done for 1 record", change: "lead__update", lapse: endedSignIn, kept: true,
			fill: func(w *formWorld) {
				w.visit("/records/lead").tickAll().choose("With the ticked records", "Change Contact name").press("Continue…").fill("Contact name", "Lee")
			},
		},
		{
			route: "/records/:model/import", button: "Preview", result: "1 can be created", lapse: endedSignIn, keptAs: "Chai",
			fill: func(w *formWorld) { w.visit("/records/product/import").chooseFile("p.csv", "Name\nChai\n") },
		},
		{
			route: "/records/:model/import", button: "Import", result: "Imported 1 record", change: "m_product", lapse: endedSignIn, kept: true,
			fill: func(w *formWorld) {
				w.visit("/records/product/import").chooseFile("p.csv", "Name,List price\nChai,18\nTofu,x\n").press("Preview").click("Leave out rows with errors")
			},
		},
		{route: "/records/:model/import/:id/discard", fill: at("/records/product/import"), button: "Discard", result: "are discarded", lapse: endedSignIn},
	}
}

func decisionForms() []formCase {
	return []formCase{
		{
			route: "/approvals/:id", button: "Reject", result: "Not today", lapse: endedSignIn, kept: true,
			fill: func(w *formWorld) { w.open(w.proposeUser("eve")).fill("Reason to reject", "Not today") },
		},
		{
			route: "/approvals/:id", button: "Approve", result: "/setup?token=", secret: "pre.copy", change: "user_added", lapse: endedSignIn, kept: true,
			fill: func(w *formWorld) { w.open(w.proposeUser("joe")) },
		},
		{
			route: "/approvals", button: "Approve ticked", result: "1 of 1 plan approved", secret: "pre.copy", change: "user_added", lapse: endedSignIn, kept: true,
			fill: func(w *formWorld) { w.proposeUser("kim"); w.visit("/approvals?tick=all") },
		},
		{
			route: "/oauth/authorize", button: "Allow", result: "Back in the app", lapse: agedSignIn, kept: true,
			fill: func(w *formWorld) {
				w.visit(w.link.register("An app").authorizePath()).click("1 day").tickOnly("crm.user")
			},
		},
	}
}
