package differential

import (
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// try names the sender only where the answer depends on it.
func (w *world) try(sql string) (tool.Verdict, error) {
	if !w.filtered {
		return w.server.tester.Try(w.t.Context(), "", sql)
	}
	sender := &tool.Caller{User: "owner", Groups: []string{"sql.read", "sql.write"}, Attributes: attributes()}
	return w.server.tester.TryAs(w.t.Context(), tool.TryRequest{Statement: sql, Caller: sender})
}

// checkTry compares what Try a statement foretold with the call that followed. Try
// has no parameters, so of a statement with some it knows only a denial.
func (cp *comparison) checkTry(v tool.Verdict, a answer) {
	var agrees bool
	switch {
	case v.Decision == "deny" || a.Rule != "":
		agrees = v.Decision == "deny" && v.Rule == a.Rule && v.Reason == a.Reason
	case len(cp.sent.params) > 0 && v.Failure == "":
		agrees = v.Doubt != ""
	case v.Failure != "":
		agrees = a.Error != nil && strings.Contains(v.Failure, a.Error.SQLState)
	case v.Writes && cp.contained:
		agrees = a.PlanID != ""
	case v.Decision == "hold":
		agrees = a.PlanID != "" && v.Reason == a.Reason && v.Rule == cp.lastLogged("DECIDED").Payload.Rule
	case v.Doubt != "":
		agrees = a.PlanID == "" || strings.Contains(v.Doubt, "it is held")
	default:
		agrees = a.PlanID == "" && (a.Error == nil || cp.failsOnlyInItsData())
	}
	if !agrees {
		cp.fault("Try a statement foretold something else", "%+v\n%.900s", v, a.body)
	}
}

// failsOnlyInItsData asks Postgres whether it can plan a read that has failed.
func (cp *comparison) failsOnlyInItsData() bool {
	_, err := cp.masked.conn.Exec(cp.t.Context(), "EXPLAIN "+cp.render(cp.statement, cp.maskedValue, cp.maskedValue).sql)
	return err == nil
}
