package console

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/store"
)

// An auditKind is one choice under "Show".
type auditKind struct {
	Name, Label string
	kinds       []trail.Kind
}

func auditKinds() []auditKind {
	return []auditKind{
		{"", "All calls", trail.CallKinds()},
		{"allowed", "Allowed calls", []trail.Kind{trail.Allowed}},
		{"denied", "Denied calls", []trail.Kind{trail.Denied}},
		{"held", "Held calls", []trail.Kind{trail.Held}},
		{"approvals", "Approvals", []trail.Kind{trail.Kind(store.Approval)}},
		{"security", "Sign-ins and accounts", []trail.Kind{trail.Kind(store.Security)}},
		{"modules", "Modules", []trail.Kind{trail.Kind(store.Module)}},
		{"policy", "Policy", []trail.Kind{trail.Kind(store.PolicyReloaded)}},
		{"all", "Everything", nil},
	}
}

// An auditFilter is the form above the log, as it was filled in.
type auditFilter struct {
	url.Values

	// Bad says what is wrong with a field. Only without any do the others count.
	Bad    map[string]string
	filter trail.Filter
	before int64
}

func readAuditFilter(form url.Values) auditFilter {
	f := auditFilter{Values: url.Values{}, Bad: map[string]string{}}
	for _, name := range []string{"person", "agent", "tool", "table", "show", "from", "to"} {
		if value := strings.TrimSpace(form.Get(name)); value != "" {
			f.Set(name, value)
		}
	}
	f.filter = trail.Filter{User: f.Get("person"), Credential: f.Get("agent"), Tool: f.Get("tool"), Table: f.Get("table")}
	kinds := auditKinds()
	if i := slices.IndexFunc(kinds, func(k auditKind) bool { return k.Name == f.Get("show") }); i >= 0 {
		f.filter.Kinds = kinds[i].kinds
	} else {
		f.Bad["show"] = "Choose one from the list."
	}
	f.filter.From = f.day("from")
	if last := f.day("to"); !last.IsZero() {
		if f.filter.Until = last.AddDate(0, 0, 1); last.Before(f.filter.From) {
			f.Bad["to"] = "This is before the first day."
		}
	}
	var err error
	if f.before, err = strconv.ParseInt(cmp.Or(form.Get("before"), "0"), 10, 64); err != nil || f.before < 0 {
		f.Bad["before"] = "This address names no place in the log. Press Filter to start from the newest."
	}
	return f
}

func (f auditFilter) day(name string) time.Time {
	day, err := time.Parse(time.DateOnly, f.Get(name))
	if err != nil && f.Has(name) {
		f.Bad[name] = "Write a day as 2026-01-31."
	}
	return day
}

// With returns the address of this search with some fields changed, given as
// pairs of name and value. An empty value clears a field.
func (f auditFilter) With(path string, pairs ...string) string {
	changed := url.Values{}
	for name := range f.Values {
		changed.Set(name, f.Get(name))
	}
	for pair := range slices.Chunk(pairs, 2) {
		if changed.Set(pair[0], pair[1]); pair[1] == "" {
			changed.Del(pair[0])
		}
	}
	return (&url.URL{Path: path, RawQuery: changed.Encode()}).String()
}

type auditPeriod struct {
	Label, Address string
	Current        bool
}

func (f auditFilter) periods(today time.Time) []auditPeriod {
	ago := func(days int) string { return today.AddDate(0, 0, -days).Format(time.DateOnly) }
	period := func(label, from, to string) auditPeriod {
		return auditPeriod{label, f.With("/audit", "from", from, "to", to), from == f.Get("from") && to == f.Get("to")}
	}
	return []auditPeriod{period("Any time", "", ""), period("Today", ago(0), ago(0)), period("Yesterday", ago(1), ago(1)), period("7 days", ago(6), ago(0))}
}
