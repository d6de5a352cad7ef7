package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

const (
	auditLength = 50

	// catchUpTimeout is spent only if the summary is far behind, as after an upgrade.
	catchUpTimeout = 2 * time.Second

	// checkLifetime is the age at which opening the page checks the chain again.
	checkLifetime = 24 * time.Hour
)

type auditPage struct {
	Filter  auditFilter
	Periods []auditPeriod
	Kinds   []auditKind
	People  []identity.User
	Agents  agentList
	Tools   []string
	Tables  []string

	Lines         []auditLine
	Older, Newest string
	Behind        bool
	Check         trail.ChainCheck
}

// An agentList has tokens and connected apps, ended ones too, by label.
type agentList []identity.Credential

// agentsOf takes an empty owner for everyone.
func (v *visit) agentsOf(owner string) (agentList, error) {
	tokens, err := v.Identity.Credentials(v.ctx, identity.AgentToken, owner)
	if err != nil {
		return nil, err
	}
	apps, err := v.Identity.Credentials(v.ctx, identity.OAuthGrant, owner)
	all := slices.Concat(tokens, apps)
	slices.SortStableFunc(all, func(a, b identity.Credential) int {
		return cmp.Or(strings.Compare(strings.ToLower(a.Label), strings.ToLower(b.Label)), b.CreatedAt.Compare(a.CreatedAt))
	})
	return all, err
}

func (l agentList) labels() map[string]string {
	labels := map[string]string{}
	for _, c := range l {
		labels[c.ID] = cmp.Or(c.Label, c.ID)
	}
	return labels
}

func (v *visit) today() time.Time { return v.Store.Now().UTC().Truncate(24 * time.Hour) }

// catchUp reports whether searches will miss the newest rows.
func (v *visit) catchUp() (behind bool, err error) {
	// The outcome of a read may still be queued. What is on disk is worth showing without it.
	_ = v.Dispatcher.Audit.Flush()
	done, err := v.Trail.CatchUp(v.ctx, catchUpTimeout)
	return !done, err
}

func showAudit(v *visit) (err error) {
	f := readAuditFilter(v.r.Form)
	page := auditPage{Filter: f, Periods: f.periods(v.today()), Kinds: auditKinds()}
	if page.Behind, err = v.catchUp(); err != nil {
		return err
	}
	if err := v.offerChoices(&page); err != nil {
		return err
	}
	status := http.StatusBadRequest
	if len(f.Bad) == 0 {
		found, err := v.Trail.Search(v.ctx, f.filter, f.before, auditLength)
		if err != nil {
			return err
		}
		status, page.Lines = http.StatusOK, describeLines(found.Lines, page.Agents.labels())
		if found.Next != 0 {
			page.Older = f.With("/audit", "before", strconv.FormatInt(found.Next, 10))
		}
		if f.before != 0 {
			page.Newest = f.With("/audit")
		}
	}
	if page.Check, err = v.recentCheck(); err != nil {
		return err
	}
	return v.render(status, "audit", page)
}

func (v *visit) offerChoices(page *auditPage) (err error) {
	for _, t := range v.who.View.Tools {
		page.Tools = append(page.Tools, t.Name)
	}
	if page.People, err = v.Identity.Users(v.ctx); err != nil {
		return err
	}
	if page.Agents, err = v.agentsOf(""); err != nil {
		return err
	}
	if page.Tables, err = v.Trail.Tables(v.ctx); err != nil {
		return err
	}
	// A list must show what is filtered by, also if the address names something unknown.
	if id := page.Filter.Get("agent"); id != "" && page.Agents.labels()[id] == "" {
		page.Agents = append(page.Agents, identity.Credential{ID: id})
	}
	if table := page.Filter.Get("table"); table != "" && !slices.Contains(page.Tables, table) {
		page.Tables = append(page.Tables, table)
	}
	return nil
}

func (v *visit) recentCheck() (trail.ChainCheck, error) {
	check, err := v.Trail.LastCheck(v.ctx)
	if err != nil || check.Running || v.Store.Now().Sub(check.At) < checkLifetime {
		return check, err
	}
	v.Trail.VerifyChain(v.ctx, 50*time.Millisecond)
	return v.Trail.LastCheck(v.ctx)
}

func checkChain(v *visit) error {
	v.Trail.VerifyChain(v.ctx, 3*time.Second)
	return v.redirect(v.next())
}

type detailPage struct {
	auditLine
	Timeline []timelineRow
}

type timelineRow struct {
	*trail.Row
	Words           securityEntry
	IndentedPayload string
}

func showDetail(v *visit) error {
	if _, err := v.catchUp(); err != nil {
		return err
	}
	line, err := v.Trail.LineOf(v.ctx, strings.ToUpper(v.r.PathValue("id")))
	if errors.Is(err, store.ErrNotFound) {
		return problem(http.StatusNotFound, "The audit log has no row with this id. A collector may have deleted it.")
	}
	if err != nil {
		return err
	}
	agents, err := v.agentsOf(line.User)
	if err != nil {
		return err
	}
	page := detailPage{auditLine: describeLine(line, agents.labels())}
	for _, r := range line.Rows {
		var indented bytes.Buffer
		_ = json.Indent(&indented, r.Payload, "", "  ") // an edited payload is shown as it is
		page.Timeline = append(page.Timeline, timelineRow{r, describeRow(r), cmp.Or(indented.String(), string(r.Payload))})
	}
	return v.render(http.StatusOK, "detail", page)
}
