package e2e

import (
	"fmt"
	"sync"
	"testing"
)

func TestReplicasLoseNothingWhenOneIsKilled(t *testing.T) {
	t.Parallel()
	const groups = businessGroups + ",sql.write,fleet.user"
	s := newTeamSite(t)
	db := s.addShop()
	s.person("ada", groups)
	lb := s.balance(2)
	doomed, survivor := lb.replicas[0], lb.replicas[1]

	authorizeAlone(lb.server, lb.url, lb.client.Transport, sessionRevision)
	client := lb.register("An app")
	tokens := client.exchange(client.consent("ada").form("Allow").set("groups", "base.user", "sql.read").submit().leaves())
	ada, a := lb.restLogin("ada"), lb.session(tokens.text("access_token"))

	party := ada.run("party/create", object{"name": "Grace Hopper"}).text("id")
	content(a.on(doomed).call("party__get", object{"id": party}), false).want("value.name", "NAME_1")
	restores := func(a agent) {
		t.Helper()
		content(a.call("party__list", object{"filter": []object{{"field": "name", "op": "eq", "value": "NAME_1"}}}), false).
			want("value.0.id", party).want("value.0.name", "NAME_1")
	}
	restores(a.on(survivor))

	s.run("module", "install", s.file("fleet.toml", fleetManifest))
	driver := lb.session(s.token("ada", "fleet.user,sql.write"))
	var plans []string
	for i, replica := range lb.replicas {
		vehicle := content(driver.on(replica).call("fleet_vehicle__create", object{"plate": fmt.Sprint("B-GH ", i)}), false).text("value.id")
		plans = append(plans, driver.on(doomed).held("fleet_vehicle__sell", object{"id": vehicle}).text("plan_id"))
	}
	waiter := driver.on(survivor).awaitPlan(plans[0])
	restUser{doomed, ada.token}.approve(plans[0]).is(200)
	content((<-waiter).is(200).json(), false).want("value.status", "approved")

	// It dies inside an approval, and with a code handed out.
	answered := driver.on(doomed).query(addOrder).text("auditId")
	late := lb.app(client.id, client.redirect)
	lb.route(doomed)
	back := late.consent("ada").form("Allow").submit().leaves()
	waiter = driver.on(survivor).awaitPlan(plans[1])
	crashing := crashSite{site: s, ada: restUser{doomed, ada.token}}
	crashing.killDuring(func() reply { return crashing.ada.approve(plans[1]) }, crash{at: planBecomes("approved", false)})
	lb.route(survivor)

	wantList(t, ada.run("fleet_vehicle/list", object{}).each("state"), "active sold")
	ada.approve(plans[1]).is(200)
	content((<-waiter).is(200).json(), false).want("value.status", "approved")
	wantList(t, ada.run("fleet_vehicle/list", object{}).each("state"), "sold sold")
	restores(a)
	lb.session(client.refresh(tokens).is(200).json().text("access_token")).query("TABLE orders").want("rows.0.id", 1)
	lb.session(late.exchange(back).text("access_token")).query("TABLE orders").want("rows.0.id", 1)
	db.wantRows("orders", 1)
	log := lb.auditLog()
	log.find("id", answered)
	log.find("payload.module", "fleet")
	s.run("audit", "verify")
}

func TestThreeReplicasSetUpAnEmptyStoreOnce(t *testing.T) {
	t.Parallel()
	s := newTeamSite(t)
	s.addShop()
	replicas := s.serveAtOnce(3)
	store := shop{t, s.setting("GATEHOUSE_DB")}
	store.wantRows("(SELECT FROM gatehouse.goose_db_version GROUP BY version_id HAVING count(*) > 1) repeated", 0)

	var installed []string
	for _, row := range replicas[0].auditLog().items() {
		if row.text("event_type") == "MODULE" {
			installed = append(installed, row.text("payload.module"))
		}
	}
	wantList(t, parse(t, encode(installed)).each(""), "base crm invoicing product sales")

	// Whichever log the operator reads, its link works.
	for _, replica := range replicas {
		replica.visitor().open(setUpLink(t, replica.log())).is(200).isAt("/setup")
	}
	s.run("audit", "verify")
}

func TestReplicasWriteOneChainAtOnce(t *testing.T) {
	t.Parallel()
	const callers, calls = 6, 10
	s := newTeamSite(t)
	token := s.member("ada", businessGroups)
	lb := s.balance(3)
	a := lb.session(token)

	// Each call writes a record and adds to the one vault.
	replies := make([]reply, callers*calls)
	var running sync.WaitGroup
	for caller := range callers {
		running.Go(func() {
			for i := caller * calls; i < (caller+1)*calls; i++ {
				replies[i] = a.post(request(i, "tools/call", object{"name": "party__create", "arguments": object{"name": fmt.Sprint("Person ", i)}}))
			}
		})
	}
	running.Wait()
	names := map[string]bool{}
	for _, r := range replies {
		names[content(r.is(200).json(), false).text("value.name")] = true
	}
	if len(names) != len(replies) {
		t.Errorf("%d people got %d tokens", len(replies), len(names))
	}
	shop{t, s.setting("GATEHOUSE_DB")}.wantRows("gatehouse.audit WHERE event_type = 'EXECUTED'", len(replies))
	s.run("audit", "verify")
}

func TestACancellationReachesTheReplicaThatRunsTheCall(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		cancelled := func(id int) string {
			return encode(object{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": object{"requestId": id}})
		}
		srv, db, token := serveShop(s)
		a, sameToken, other := srv.session(token), srv.session(token), s.serve()
		a.on(other).post(cancelled(8)).is(202) // too early to mean the call below
		a.query("TABLE orders")
		barrier := db.blockOrders()
		meant := a.start(t.Context(), queryRequest(7, addOrder))
		spared := []<-chan reply{a.start(t.Context(), queryRequest(8, addOrder)), sameToken.start(t.Context(), queryRequest(7, addOrder))}
		barrier.awaitWaiting(3)

		a.on(other).post(cancelled(7)).is(202)
		barrier.awaitWaiting(2)
		<-meant
		barrier.release()
		for _, done := range spared {
			content((<-done).is(200).json(), false)
		}
		db.wantRows("orders", 2)
	})
}

func TestSIGTERMAnswersThoseWhoWaitForAPlan(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	token, srv := s.member("root", "platform.admin"), s.serve()
	a := srv.session(token)
	plan := a.held("user_account__add", object{"id": "clerk", "groups": []string{"crm.user"}}).text("plan_id")
	waiter := a.awaitPlan(plan)

	// The wait outlasts the time to drain, so only a release gives this answer.
	srv.stop()
	content((<-waiter).is(200).json(), false).want("value.status", "waiting")
	rows := parseLines(t, s.run("audit", "export")).items()
	rows[len(rows)-1].want("event_type", "EXECUTED")
	if state := a.on(s.serve()).planState(plan); state != "waiting" {
		t.Errorf("after a restart the plan is %s", state)
	}
}
