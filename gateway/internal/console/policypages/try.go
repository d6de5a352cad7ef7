package policypages

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/console/agents"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

type tryPage struct {
	page.FormError
	Databases           []string
	Database, Statement string

	// Sender is "person:NAME", "profile:NAME", or empty for the base. Profiles and People are its choices.
	Sender   string
	Profiles []tool.Profile
	People   []identity.User

	// Caller is set with the Verdict for a person.
	Verdict *tool.Verdict
	Caller  *tool.Caller

	// Contained are the agents whose writes are held now, whatever the policy says.
	Contained agents.List
}

func (tryPage) Template() string { return "try.html" }

// tryStatement shows the form and, once it is sent, the verdict. The statement
// travels in a POST, to keep its values out of histories and proxies' logs.
func (p Pages) tryStatement(v *page.Visit) error {
	data := &tryPage{
		Database: v.Request.Form.Get("database"), Sender: v.Request.Form.Get("sender"), Statement: page.UnixLineEnds(v.Field("statement")),
	}
	return render(v, data, p.fillTryPage(v, data))
}

func (p Pages) fillTryPage(v *page.Visit, data *tryPage) error {
	if p.Tester == nil {
		return nil
	}
	if err := p.fillChoices(v, data); err != nil || len(data.Databases) == 0 || v.Request.Method != http.MethodPost {
		return err
	}
	if strings.TrimSpace(data.Statement) == "" {
		return page.NewError(http.StatusBadRequest, "Write a statement to try.")
	}
	verdict, err := p.try(v, data)
	if err != nil {
		return err
	}
	if err := recordTry(v, data, verdict); err != nil {
		return err
	}
	data.Verdict = &verdict
	live, err := agents.Live(v, p.Identity, agents.Everyone)
	data.Contained = slices.DeleteFunc(live, func(c identity.Credential) bool { return c.ContainedBy == "" })
	return err
}

func (p Pages) fillChoices(v *page.Visit, data *tryPage) (err error) {
	data.Databases, err = p.Tester.Databases(v.Ctx)
	inspector, ok := p.Tester.(tool.PolicyInspector)
	if err != nil || !ok {
		return err
	}
	profiles, err := inspector.Profiles(v.Ctx)
	if err != nil {
		return err
	}
	data.Profiles = slices.DeleteFunc(profiles, func(profile tool.Profile) bool { return profile.Name == "" })
	data.People, err = p.activeUsers(v)
	return err
}

func (p Pages) activeUsers(v *page.Visit) ([]identity.User, error) {
	users, err := p.Identity.Users(v.Ctx)
	return slices.DeleteFunc(users, func(u identity.User) bool { return u.State != identity.Active }), err
}

func (p Pages) try(v *page.Visit, data *tryPage) (tool.Verdict, error) {
	if data.Sender == "" {
		return p.Tester.Try(v.Ctx, data.Database, data.Statement)
	}
	inspector, ok := p.Tester.(tool.PolicyInspector)
	if name, isProfile := strings.CutPrefix(data.Sender, "profile:"); ok && isProfile {
		return inspector.TryAs(v.Ctx, tool.TryRequest{Statement: data.Statement, Profile: name})
	}
	i := slices.IndexFunc(data.People, func(u identity.User) bool { return data.Sender == "person:"+u.Name })
	if i < 0 {
		return tool.Verdict{}, page.NewError(http.StatusBadRequest, "There is no such person, or they are not active. Choose another sender.")
	}
	offered, err := v.Authority.Catalog(v.Ctx)
	if err != nil {
		return tool.Verdict{}, err
	}
	data.Caller = new(access.CallerOf(offered, data.People[i], identity.Credential{}))
	return inspector.TryAs(v.Ctx, tool.TryRequest{Database: data.Database, Statement: data.Statement, Caller: data.Caller})
}

// recordTry comes before the verdict is shown, as an error or a count tells of the data.
func recordTry(v *page.Visit, data *tryPage, verdict tool.Verdict) error {
	payload := struct {
		Action  string `json:"action"`
		SQL     string `json:"sql_raw"`
		As      string `json:"as,omitempty"`
		Profile string `json:"profile,omitempty"`
	}{Action: "statement_tried", SQL: verdict.Logged, Profile: verdict.Profile}
	if data.Caller != nil {
		payload.As = data.Caller.User
	}
	event := store.NewEvent(store.Security, v.User(), payload)
	event.Database = cmp.Or(verdict.Database, data.Database)
	return v.WriteStore(func(tx *store.Tx) error {
		tx.Audit(event)
		return nil
	})
}
