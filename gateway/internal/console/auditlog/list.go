package auditlog

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/gatehouse/gatehouse/gateway/internal/console/agents"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

const pageLength = 50

type listPage struct {
	Filter      filterForm
	Periods     []periodLink
	ShowChoices []showChoice
	People      []identity.User
	Agents      agents.List
	Tools       []string
	Tables      []string

	Lines         []describedLine
	Older, Newest string
	Indexing      bool
	Check         trail.ChainCheck
}

func (listPage) Template() string { return "list.html" }

func (p Pages) showList(v *page.Visit) (err error) {
	f := readFilter(v.Request.Form)
	data := listPage{Filter: f, Periods: f.periods(v.Today()), ShowChoices: showChoices()}
	if data.Indexing, err = CatchUp(v.Ctx, p.Dispatcher, p.Trail); err != nil {
		return err
	}
	if err := p.fillFilterChoices(v, &data); err != nil {
		return err
	}
	status := http.StatusBadRequest
	if len(f.Errors) == 0 {
		found, err := p.Trail.Search(v.Ctx, f.filter, f.before, pageLength)
		if err != nil {
			return err
		}
		status, data.Lines = http.StatusOK, describeLines(found.Lines, data.Agents.Labels())
		if found.Next != 0 {
			data.Older = f.With("/audit", "before", strconv.FormatInt(found.Next, 10))
		}
		if f.before != 0 {
			data.Newest = f.With("/audit")
		}
	}
	if data.Check, err = p.recentChainCheck(v); err != nil {
		return err
	}
	return v.Render(status, data)
}

func (p Pages) fillFilterChoices(v *page.Visit, data *listPage) (err error) {
	for _, t := range v.Principal.View.Tools {
		data.Tools = append(data.Tools, t.Name)
	}
	if data.People, err = p.Identity.Users(v.Ctx); err != nil {
		return err
	}
	if data.Agents, err = agents.All(v, p.Identity, agents.Everyone); err != nil {
		return err
	}
	if data.Tables, err = p.Trail.Tables(v.Ctx); err != nil {
		return err
	}
	// A list must show what is filtered by, also if the address names something unknown.
	if id := data.Filter.Get("agent"); id != "" && data.Agents.Labels()[id] == "" {
		data.Agents = append(data.Agents, identity.Credential{ID: id})
	}
	if table := data.Filter.Get("table"); table != "" && !slices.Contains(data.Tables, table) {
		data.Tables = append(data.Tables, table)
	}
	return nil
}
