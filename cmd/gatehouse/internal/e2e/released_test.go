package e2e

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// releasedFolder has a folder for each release, with what that release's own
// binary stored. The script `make` there says what the team did.
const releasedFolder = "testdata/released"

// A releasedSite is today's binary on the data of a release.
type releasedSite struct {
	*site
	shop shop

	// files is the start of the path of each of this engine's files.
	files string

	// facts are the secrets and ids that the team was given.
	facts doc
}

func TestTheStoreOfAReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(r releasedSite) {
		r.loadStore()
		r.undoAgeing("plans.expires_at")
		srv := r.serve()
		r.wantEverythingKept(srv)

		ada, agent := srv.restLogin("ada"), srv.session(r.facts.text("token"))
		plan, draft := r.facts.text("waiting_plan"), object{"id": r.facts.text("draft_invoice")}
		agent.held("invoice__post", object{"id": draft["id"], "intent": "A retry"}).want("plan_id", plan)
		ada.plan(plan).has("effect")
		ada.approve(plan).is(200)
		number := ada.run("invoice/get", draft).want("state", "posted").text("number")
		if number == "" || number == r.facts.text("posted_number") {
			r.t.Errorf("the second invoice has the number %q", number)
		}
		ada.approve(r.facts.text("waiting_sql_plan")).is(200)
		r.shop.wantRows("tickets WHERE state = 'closed'", 1)
		r.wantPlansInAudit(srv)
		r.wantChainGoesOn()
	})
}

func TestTheBackupOfAReleaseRestoresWhole(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(r releasedSite) {
		r.run("restore", r.files+".backup")
		r.undoAgeing()
		srv := r.serve()
		r.wantEverythingKept(srv)

		// A restore ends the plans that were open.
		ada, agent := srv.restLogin("ada"), srv.session(r.facts.text("token"))
		for _, plan := range []string{"waiting_plan", "waiting_sql_plan"} {
			if state := agent.planState(r.facts.text(plan)); state != "expired" {
				r.t.Errorf("%s is %s", plan, state)
			}
			ada.approve(r.facts.text(plan)).is(409)
		}
		r.wantChainGoesOn()
	})
}

func eachRelease(t *testing.T, test func(releasedSite)) {
	found, err := filepath.Glob(releasedFolder + "/*/sqlite.json")
	if err != nil || len(found) == 0 {
		t.Fatalf("%s has no release: %v", releasedFolder, err)
	}
	for _, file := range found {
		folder, err := filepath.Abs(filepath.Dir(file))
		must(t, err)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			eachStore(t, func(t *testing.T, s *site) {
				engine, _, _ := strings.Cut(s.setting("GATEHOUSE_DB"), ":")
				r := releasedSite{shop: shop{t, storetest.Database(t)}, files: filepath.Join(folder, engine)}
				// No policy file is named, so the stored one must serve.
				r.site = s.with("GATEHOUSE_SQL_URL=" + r.shop.url)
				r.facts = parse(t, r.read(r.files+".json"))
				_, err := r.shop.connect().Exec(t.Context(), r.read(releasedFolder+"/shop.sql"))
				must(t, err)
				test(r)
			})
		})
	}
}

func (r releasedSite) read(path string) string {
	text, err := os.ReadFile(path)
	must(r.t, err)
	return string(text)
}

func (r releasedSite) loadStore() {
	packed, err := gzip.NewReader(strings.NewReader(r.read(r.files + ".store.gz")))
	must(r.t, err)
	content, err := io.ReadAll(packed)
	must(r.t, err)
	address := r.setting("GATEHOUSE_DB")
	if path, ok := strings.CutPrefix(address, "sqlite://"); ok {
		err = os.WriteFile(path, content, 0o600)
	} else {
		_, err = shop{r.t, address}.connect().Exec(r.t.Context(), string(content))
	}
	must(r.t, err)
}

// undoAgeing moves the times at which things lapse by the age of the data, so
// that each has as long left as it had then. The binary's clock can't be set.
// It migrates nothing: that is for the binary to do.
func (r releasedSite) undoAgeing(more ...string) {
	made, err := time.Parse(time.RFC3339, r.facts.text("made_at"))
	must(r.t, err)
	s, err := store.OpenExisting(r.t.Context(), r.storeConfig())
	must(r.t, err)
	defer func() { must(r.t, s.Close()) }()
	for _, name := range append(more,
		"credentials.expires_at", "bearers.expires_at", "oauth_clients.expires_at", "mcp_sessions.used_at_us",
		"vault_entries.expires_at", "plans.ended_at", "business_keys.created_at",
	) {
		table, column, _ := strings.Cut(name, ".")
		age := time.Since(made).Milliseconds()
		if strings.HasSuffix(column, "_us") {
			age *= 1000
		}
		moved, err := s.Exec(r.t.Context(), fmt.Sprintf(`UPDATE %s SET %s = %[2]s + $1 WHERE %[2]s > 0`, table, column), age)
		if err != nil || moved == 0 {
			r.t.Fatalf("moved %d of %s: %v", moved, name, err)
		}
	}
}

func (r releasedSite) wantEverythingKept(srv *server) {
	r.wantPeople(srv)
	r.wantRecords(srv)
	r.wantTokens(srv)
	r.wantEndedPlans(srv)
	r.wantConnectedApp(srv)
}

func (r releasedSite) wantPeople(srv *server) {
	users := parse(r.t, r.run("user", "list", "--json"))
	wantList(r.t, users.each("name"), "ada bob cleo")
	users.find("name", "bob").want("groups", []string{"crm.user"})
	users.find("name", "cleo").want("state", "disabled")
	srv.visitor().open("/signin").signIn("ada").is(200).isAt("/")

	// The next step's code is accepted too, and the release can't have used it.
	code, err := totp.GenerateCode(r.facts.text("totp_secret"), time.Now().Add(30*time.Second))
	must(r.t, err)
	srv.send("POST /api/auth/login", encode(object{"username": "bob", "password": password})).is(401)
	srv.send("POST /api/auth/login", encode(object{"username": "bob", "password": password, "code": code})).is(200)
}

func (r releasedSite) wantRecords(srv *server) {
	ada := srv.restLogin("ada")
	ada.run("party/get", object{"id": r.facts.text("party")}).want("name", "Müller & Söhne").want("city", "Köln")
	ada.run("invoice/get", object{"id": r.facts.text("posted_invoice")}).
		want("state", "posted").want("number", r.facts.text("posted_number")).want("party_id", r.facts.text("party")).
		want("total_minor", 3570).want("lines.0.description", "Chair").want("lines.0.quantity", 3)
}

func (r releasedSite) wantTokens(srv *server) {
	token := r.facts.text("token")
	named := func(mask string) object {
		return object{"filter": []object{{"field": "name", "op": "eq", "value": r.facts.text(mask)}}}
	}
	agent := srv.agent(token).with("Mcp-Session-Id: "+r.facts.text("session"), "MCP-Protocol-Version: "+sessionRevision)
	content(agent.call("party__list", named("session_mask")), false).
		want("value.0.id", r.facts.text("party")).want("value.0.name", r.facts.text("session_mask"))
	restUser{srv, token}.run("party/list", named("rest_mask")).want("0.id", r.facts.text("party"))
	content(agent.call("lead__create", object{"title": "Office chairs", "idempotency_key": "chairs"}), false).want("value.id", r.facts.text("lead"))
	agent.query("SELECT email FROM tickets").want("rows.0.email", r.facts.text("email_hash"))

	srv.session(r.facts.text("contained_token")).held("lead__create", object{"title": "Planted"})
	srv.agent(r.facts.text("revoked_token")).post(initialize(sessionRevision)).is(401)
	srv.agent(r.facts.text("disabled_token")).post(initialize(sessionRevision)).is(401)
	r.run("user", "enable", "cleo")
	srv.session(r.facts.text("disabled_token"))
}

func (r releasedSite) wantEndedPlans(srv *server) {
	agent := srv.session(r.facts.text("token"))
	plan := func(name string) doc {
		return content(agent.call("plan__get", object{"id": r.facts.text(name)}), false).at("value")
	}
	approved := plan("approved_plan").want("status", "approved")
	wantWords(r.t, approved.text("result"), r.facts.text("posted_number"))
	wantWords(r.t, plan("rejected_plan").want("status", "rejected").text("reason"), "Nobody knows her")
}

func (r releasedSite) wantConnectedApp(srv *server) {
	wantLead := func(tokens doc) {
		content(srv.session(tokens.text("access_token")).call("lead__list", object{}), false).want("value.0.id", r.facts.text("lead"))
	}
	connected := srv.app(r.facts.text("client_id"), "http://127.0.0.1/callback")
	wantLead(r.facts)
	next := connected.refresh(r.facts).is(200).json()
	wantWords(r.t, next.text("scope"), "crm.user")
	wantNoWords(r.t, next.text("scope"), "platform.admin", "sql.")
	wantLead(next)

	// The token that the release saw used still ends the grant.
	connected.refresh(doc{r.t, object{"refresh_token": r.facts.text("used_refresh_token")}}).is(400)
	srv.agent(next.text("access_token")).post(initialize(sessionRevision)).is(401)
	wantLead(connected.exchange(connected.consent("ada").form("Allow").set("groups", "crm.user").submit().leaves()))
}

func (r releasedSite) wantChainGoesOn() {
	released, err := strconv.Atoi(r.facts.text("audit_rows"))
	must(r.t, err)
	rows := parseLines(r.t, r.run("audit", "export")).items()
	if len(rows) <= released {
		r.t.Fatalf("the log has %d rows, and the release left %d", len(rows), released)
	}
	for field, value := range parse(r.t, r.facts.text("last_audit_row")).value.(object) {
		rows[released-1].want(field, value)
	}
	if verified := parse(r.t, r.run("audit", "verify", "--json")).want("ok", true); verified.text("rows") != strconv.Itoa(len(rows)) {
		r.t.Errorf("the log has %d rows, and verify says %s", len(rows), verified)
	}
}
