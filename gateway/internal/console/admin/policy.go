package admin

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/console/agents"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

type policyPage struct {
	page.FormError
	Databases           []string
	Database, Statement string
	Verdict             *tool.Verdict

	// Contained are the agents whose writes are held now, whatever the policy says.
	Contained agents.List
}

func (policyPage) Template() string { return "policy.html" }

// tryStatement shows the form and, once it is sent, the verdict. The statement
// travels in a POST, to keep its values out of histories and proxies' logs.
func (p Pages) tryStatement(v *page.Visit) error {
	data := &policyPage{Database: v.Field("database"), Statement: page.UnixLineEnds(v.Field("statement"))}
	err := p.fillPolicyPage(v, data)
	if refused, ok := errors.AsType[*tool.Error](err); ok {
		err = page.NewError(http.StatusBadRequest, prose.Sentence(refused.Message))
	}
	if err != nil {
		return v.RenderAgain(err, data)
	}
	return v.Render(http.StatusOK, data)
}

func (p Pages) fillPolicyPage(v *page.Visit, data *policyPage) (err error) {
	if p.PolicyTester == nil {
		return nil
	}
	data.Databases, err = p.PolicyTester.Databases(v.Ctx)
	if len(data.Databases) == 0 || v.Request.Method != http.MethodPost {
		return err
	}
	if strings.TrimSpace(data.Statement) == "" {
		return page.NewError(http.StatusBadRequest, "Write a statement to try.")
	}
	verdict, err := p.PolicyTester.Try(v.Ctx, data.Database, data.Statement)
	if err != nil {
		return err
	}
	if err := recordTry(v, data.Database, verdict); err != nil {
		return err
	}
	data.Verdict = &verdict
	live, err := agents.Live(v, p.Identity, agents.Everyone)
	data.Contained = slices.DeleteFunc(live, func(c identity.Credential) bool { return c.ContainedBy == "" })
	return err
}

// recordTry comes before the verdict is shown, as an error or a count tells of the data.
func recordTry(v *page.Visit, database string, verdict tool.Verdict) error {
	event := store.NewEvent(store.Security, v.User(), map[string]string{"action": "statement_tried", "sql_raw": verdict.Logged})
	event.Database = database
	return v.WriteStore(func(tx *store.Tx) error {
		tx.Audit(event)
		return nil
	})
}
