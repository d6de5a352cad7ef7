package policypages

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/gatehouse/gatehouse/gateway/internal/console/auditlog"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/store"
)

const (
	changesPerPage = 10

	// maxDiffLines bounds one change, as a policy may have 1 MiB.
	maxDiffLines = 300
)

var sourceNames = map[string]string{"file": "the policy file, at a start", "admin_endpoint": "POST /admin/policy"}

type historyPage struct {
	Changes      []policyChange
	Indexing     bool
	IsOlder      bool
	OlderAddress string
}

func (historyPage) Template() string { return "history.html" }

type policyChange struct {
	*trail.Row
	Source, Hash string

	// Whole says that Lines has all of the policy, as the log has none before it.
	Whole   bool
	Lines   []diffLine
	Omitted int
}

// loadedPolicy is the payload of a POLICY_RELOADED row.
type loadedPolicy struct {
	Source string          `json:"source"`
	Hash   string          `json:"policy_hash"`
	Policy json.RawMessage `json:"policy"`
}

func (p Pages) showHistory(v *page.Visit) (err error) {
	from, _ := strconv.ParseInt(v.Request.Form.Get("before"), 10, 64) // anything else is the newest
	data := historyPage{IsOlder: from != 0}
	if data.Indexing, err = auditlog.CatchUp(v.Ctx, p.Dispatcher, p.Trail); err != nil {
		return err
	}
	filter := trail.Filter{Kinds: []trail.Kind{trail.Kind(store.PolicyReloaded)}}
	found, err := p.Trail.Search(v.Ctx, filter, from, changesPerPage)
	if err != nil {
		return err
	}
	// The last change of a page is one from the first policy of the next.
	var older trail.Page
	if found.Next != 0 {
		data.OlderAddress = "/manage/policy/history?before=" + strconv.FormatInt(found.Next, 10)
		if older, err = p.Trail.Search(v.Ctx, filter, found.Next, 1); err != nil {
			return err
		}
	}
	policies := make([]loadedPolicy, len(found.Lines)+1)
	for i, line := range append(found.Lines, older.Lines...) {
		_ = json.Unmarshal(line.Payload, &policies[i]) // an edited row shows what it has
	}
	for i, line := range found.Lines {
		data.Changes = append(data.Changes, describeChange(line.Row, policies[i+1], policies[i]))
	}
	return v.Render(http.StatusOK, data)
}

func describeChange(row *trail.Row, before, after loadedPolicy) policyChange {
	lines := diffPolicies(before.Policy, after.Policy)
	shown := min(len(lines), maxDiffLines)
	return policyChange{
		Row: row, Source: cmp.Or(sourceNames[after.Source], after.Source), Hash: after.Hash,
		Whole: before.Policy == nil, Lines: lines[:shown], Omitted: len(lines) - shown,
	}
}
