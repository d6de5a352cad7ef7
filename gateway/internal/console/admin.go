package console

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// routeAdmin uses /manage, as /admin is for the operator's token alone.
func routeAdmin(r router) {
	changing := func(h handler) handler { return administrator(fresh(h)) }
	leadTo := func(path string) handler { return administrator(func(v *visit) error { return v.redirect(path) }) }

	r.get("/manage", administrator(showUsers))
	r.get("/manage/new-user", changing(showNewUser))
	r.post("/manage/new-user", administrator(keeping(addUser)))
	r.get("/manage/users/:name", administrator(showUser))
	r.post("/manage/users/:name", administrator(keeping(setGroups)))
	r.post("/manage/users/:name/disable", changing(changeState("disable", "is disabled, and so are their agents.")))
	r.post("/manage/users/:name/enable", changing(changeState("enable", "is enabled.")))
	r.get("/manage/users/:name/offboard", changing(askFirst("manage_offboard")))
	r.post("/manage/users/:name/offboard", changing(offboard))
	r.get("/manage/users/:name/reset", changing(askFirst("manage_reset")))
	r.post("/manage/users/:name/reset", changing(resetSignIn))

	// Stopping an agent only takes rights away, and must not wait for a sign-in.
	r.get("/manage/agents", administrator(showAgents))
	r.post("/manage/agents/revoke", administrator(revokeAgent))
	r.post("/manage/agents/containment", changing(releaseAgent))

	// Even a plan is a change here: making one may call the server that a
	// manifest names, with secrets from the gateway's environment.
	r.get("/manage/modules", administrator(showModules))
	r.get("/manage/modules/new", changing(editManifest))
	r.post("/manage/modules/new", administrator(keeping(editManifest)))
	r.post("/manage/modules/plan", administrator(keeping(planModule)))
	r.post("/manage/modules/apply", administrator(keeping(applyModule)))
	// Signing in again leads back to the page that a form was on.
	r.get("/manage/modules/plan", leadTo("/manage/modules"))
	r.get("/manage/modules/apply", leadTo("/manage/modules"))

	r.get("/manage/policy", administrator(tryStatement))
	r.post("/manage/policy", administrator(tryStatement))
}

// groupChoices offers every group, and those of ticked that no module declares
// at present, so that saving the form drops none unseen.
func (v *visit) groupChoices(ticked []string) ([]groupChoice, error) {
	catalog, err := v.Authority.Catalog(v.ctx)
	if err != nil {
		return nil, err
	}
	groups := slices.Clone(catalog.Groups())
	for _, name := range ticked {
		if !slices.ContainsFunc(groups, func(g tool.Group) bool { return g.Name == name }) {
			groups = append(groups, tool.Group{Name: name, Description: "Opens nothing at present: no installed module has this group"})
		}
	}
	choices := make([]groupChoice, len(groups))
	for i, g := range groups {
		choices[i] = groupChoice{g, slices.Contains(ticked, g.Name)}
	}
	return choices, nil
}
