package e2e

// A restUser is a person who has logged in over REST.
type restUser struct {
	server *server
	token  string
}

func (s *server) restLogin(name string) restUser {
	s.t.Helper()
	return restUser{s, s.send("POST /api/auth/login", encode(object{"username": name, "password": password})).is(200).json().text("token")}
}

// run returns the value of a command, such as "party/get", that must succeed.
func (u restUser) run(command string, arguments object) doc {
	u.server.t.Helper()
	return u.server.send("POST /api/"+command, encode(arguments), bearer(u.token)).is(200).json().at("value")
}

func (u restUser) approve(plan string) reply {
	return u.server.send("POST /api/approve/"+plan, "", bearer(u.token))
}

func (u restUser) plan(id string) doc {
	u.server.t.Helper()
	return u.server.send("GET /api/plans/"+id, "", bearer(u.token)).is(200).json()
}

// held returns the answer to a call that must wait for a person.
func (a agent) held(tool string, arguments object) doc {
	a.server.t.Helper()
	return content(a.call(tool, arguments), false).want("status", "approval_required").has("plan_id")
}

// planState is what the agent is told of its plan.
func (a agent) planState(id string) string {
	a.server.t.Helper()
	return content(a.call("plan__get", object{"id": id}), false).text("value.status")
}
