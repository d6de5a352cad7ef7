package console

import (
	"errors"
	"net/http"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

type policyPage struct {
	formError
	Databases           []string
	Database, Statement string
	Verdict             *tool.Verdict
}

// tryStatement shows the form and, once it is sent, the verdict. The statement
// travels in a POST, to keep its values out of histories and proxies' logs.
func tryStatement(v *visit) error {
	page := &policyPage{Database: v.field("database"), Statement: unixLines(v.field("statement"))}
	err := v.tryStatement(page)
	if refused, ok := errors.AsType[*tool.Error](err); ok {
		err = problem(http.StatusBadRequest, prose.Sentence(refused.Message))
	}
	if err != nil {
		return v.again(err, "manage_policy", page)
	}
	return v.render(http.StatusOK, "manage_policy", page)
}

func (v *visit) tryStatement(page *policyPage) (err error) {
	if v.PolicyTester == nil {
		return nil
	}
	if page.Databases, err = v.PolicyTester.Databases(v.ctx); len(page.Databases) == 0 || v.r.Method != http.MethodPost {
		return err
	}
	if strings.TrimSpace(page.Statement) == "" {
		return problem(http.StatusBadRequest, "Write a statement to try.")
	}
	verdict, err := v.PolicyTester.Try(v.ctx, page.Database, page.Statement)
	if err == nil {
		page.Verdict = &verdict
	}
	return err
}
