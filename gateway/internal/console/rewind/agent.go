package rewind

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/console/auditlog"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/console/writeview"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/journal"
)

const (
	pageSize      = 50
	defaultPeriod = 24 * time.Hour

	// timeField is what a datetime-local field sends. It leaves out seconds that are 0.
	timeField = "2006-01-02T15:04:05"
)

type agentPage struct {
	Agent agent
	Span  journal.Span
	Tally dispatch.Tally

	// HasNewer says that the agent has writes past the end of the Span.
	HasNewer bool

	Writes       []write
	Offset       int
	Newer, Older string
	Periods      []period

	// Rewound is set in the answer to a rewind. Refusal is why that stopped.
	Rewound *dispatch.Rewound
	Refusal *page.Refusal
}

func (agentPage) Template() string { return "agent.html" }

// Since is the value of the field.
func (d agentPage) Since() string { return d.Span.Since.Format(timeField) }

// First and Last count the Writes from 1.
func (d agentPage) First() int { return d.Offset + 1 }
func (d agentPage) Last() int  { return d.Offset + len(d.Writes) }

// BeforeStop is the address of the writes that a rewind has not come to, if it stopped before any.
func (d agentPage) BeforeStop() string {
	if d.Rewound.StoppedAt == nil || d.Tally.ToUndo < 2 {
		return ""
	}
	return d.address(d.Rewound.StoppedAt.Seq-1, 0)
}

// StopTitle names the write that a rewind stopped at as the list does, if that has it.
func (d agentPage) StopTitle() string {
	if i := slices.IndexFunc(d.Writes, func(w write) bool { return w.Blocks }); i >= 0 {
		return d.Writes[i].Title
	}
	return d.Rewound.StoppedAt.Summary
}

func (d agentPage) address(through int64, offset int) string {
	return fmt.Sprintf("/agents/%s?since=%s&through=%d&offset=%d", d.Agent.ID, d.Since(), through, offset)
}

type write struct {
	writeview.Write

	// SQL is an excerpt, which spares a list the whole of each statement.
	SQL string

	// Blocks says that the rewind stopped at it.
	Blocks bool

	// Forbidden says why this person may not undo it. If it is Hidden, they see only its tool and time.
	Forbidden string
	Hidden    bool
}

type period struct{ Label, Since string }

func periods(now time.Time, a agent) []period {
	ago := func(d time.Duration) string { return now.Add(-d).Format(timeField) }
	return []period{
		{"15 minutes", ago(15 * time.Minute)}, {"1 hour", ago(time.Hour)}, {"24 hours", ago(defaultPeriod)}, {"7 days", ago(7 * defaultPeriod)},
		{"All", a.CreatedAt.Format(timeField)},
	}
}

func parseSince(text string) (time.Time, error) {
	for _, layout := range []string{timeField, "2006-01-02T15:04", time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		// The form carries whole seconds, and must undo just what is listed.
		if since, err := time.Parse(layout, text); err == nil {
			return since.UTC().Truncate(time.Second), nil
		}
	}
	return time.Time{}, page.NewError(http.StatusBadRequest, "Give the time in UTC, in the form 2026-03-31T14:30.")
}

func parseCount(values url.Values, name string) (int64, error) {
	n, err := strconv.ParseInt(values.Get(name), 10, 64)
	if err != nil || n < 0 {
		return 0, page.NewError(http.StatusBadRequest, "The value of "+name+" must be a whole number, 0 or more.")
	}
	return n, nil
}

func (p Pages) showAgent(v *page.Visit) error {
	a, err := p.findAgent(v)
	if err != nil {
		return err
	}
	query := v.Request.URL.Query()
	since, err := parseSince(cmp.Or(query.Get("since"), v.Store.Now().UTC().Add(-defaultPeriod).Format(timeField)))
	if err != nil {
		return err
	}
	data := &agentPage{Agent: a}
	if data.Span, err = p.Dispatcher.Journal.SpanSince(v.Ctx, a.ID, since); err != nil {
		return err
	}
	// The later pages of a list keep to the writes of its first.
	if query.Has("through") {
		through, throughErr := parseCount(query, "through")
		offset, offsetErr := parseCount(query, "offset")
		if err := cmp.Or(throughErr, offsetErr); err != nil {
			return err
		}
		data.Span.Through, data.Offset = min(through, data.Span.Through), int(offset)
	}
	if err := p.fill(v, data); err != nil {
		return err
	}
	return v.Render(http.StatusOK, data)
}

// fill adds what the page shows of its Span.
func (p Pages) fill(v *page.Visit, data *agentPage) (err error) {
	person, a, span := v.Principal.Caller, data.Agent, data.Span
	if data.Tally, err = p.Dispatcher.Tally(v.Ctx, person, a.User, span); err != nil {
		return err
	}
	entries, err := p.Dispatcher.Journal.Page(v.Ctx, span, data.Offset, pageSize)
	if err != nil {
		return err
	}
	if _, err := auditlog.CatchUp(v.Ctx, p.Dispatcher, p.Trail); err != nil {
		return err
	}
	for _, e := range entries {
		w := write{Forbidden: p.Dispatcher.WhyForbidden(person, e.Approvers, a.User)}
		w.Hidden = w.Forbidden != "" && a.User != person.User && !v.IsAdmin()
		w.Blocks = data.Rewound != nil && data.Rewound.StoppedAt != nil && data.Rewound.StoppedAt.ID == e.ID
		if w.Write, err = writeview.Describe(v, p.Trail, e, w.Forbidden == ""); err != nil {
			return err
		}
		w.SQL, w.Statements = w.Excerpt(), nil
		data.Writes = append(data.Writes, w)
	}
	at := func(offset int) string { return data.address(span.Through, offset) + "#writes" }
	if data.Offset > 0 {
		data.Newer = at(max(0, min(data.Offset, data.Tally.Total())-pageSize))
	}
	if data.Last() < data.Tally.Total() {
		data.Older = at(data.Last())
	}
	latest, err := p.Dispatcher.Journal.SpanSince(v.Ctx, a.ID, span.Since)
	data.HasNewer, data.Periods = latest.Through > span.Through, periods(v.Store.Now().UTC(), a)
	return err
}

func (p Pages) rewind(v *page.Visit) error {
	a, err := p.findAgent(v)
	if err != nil {
		return err
	}
	since, sinceErr := parseSince(v.Field("since"))
	through, throughErr := parseCount(v.Request.PostForm, "through")
	shown, shownErr := parseCount(v.Request.PostForm, "shown")
	if err := cmp.Or(sinceErr, throughErr, shownErr); err != nil {
		return err
	}
	data := &agentPage{Agent: a, Span: journal.Span{Credential: a.ID, Since: since, Through: through}}
	rewound, failure := p.Dispatcher.Rewind(v.Ctx, dispatch.RewindRequest{Auth: v.Auth, ClientName: "console", Span: data.Span, Owner: a.User, Shown: int(shown)})
	data.Rewound = &rewound
	status := http.StatusOK
	if failure != nil {
		status, data.Refusal = v.ExplainAny(failure, "a rewind failed", "credential_id", a.ID)
	}
	if err := p.fill(v, data); err != nil {
		v.Log.Warn("the list after a rewind can't be read", "credential_id", a.ID, "error", err)
		return page.NewError(http.StatusServiceUnavailable, "The rewind undid "+page.Plural(rewound.Undone, "write")+
			", and the list can't be read now. Open the agent's page again to see what is left.")
	}
	if rewound.Undone == 0 {
		return v.Render(status, data)
	}
	return v.RenderResult(data)
}
