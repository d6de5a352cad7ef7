package auditlog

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

// A showChoice is one choice under "Show".
type showChoice struct {
	Name, Label string
	kinds       []trail.Kind
}

func showChoices() []showChoice {
	return []showChoice{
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

// A filterForm is the form above the log, as it was filled in.
type filterForm struct {
	url.Values

	// Errors says what is wrong with a field. Only without any do the others count.
	Errors map[string]string
	filter trail.Filter
	before int64
}

func readFilter(form url.Values) filterForm {
	f := filterForm{Values: url.Values{}, Errors: map[string]string{}}
	for _, name := range []string{"person", "agent", "tool", "table", "show", "from", "to"} {
		if value := strings.TrimSpace(form.Get(name)); value != "" {
			f.Set(name, value)
		}
	}
	f.filter = trail.Filter{User: f.Get("person"), Credential: f.Get("agent"), Tool: f.Get("tool"), Table: f.Get("table")}
	choices := showChoices()
	if i := slices.IndexFunc(choices, func(c showChoice) bool { return c.Name == f.Get("show") }); i >= 0 {
		f.filter.Kinds = choices[i].kinds
	} else {
		f.Errors["show"] = "Choose one from the list."
	}
	f.filter.From = f.day("from")
	if last := f.day("to"); !last.IsZero() {
		f.filter.Until = last.AddDate(0, 0, 1)
		if last.Before(f.filter.From) {
			f.Errors["to"] = "This is before the first day."
		}
	}
	var err error
	f.before, err = strconv.ParseInt(cmp.Or(form.Get("before"), "0"), 10, 64)
	if err != nil || f.before < 0 {
		f.Errors["before"] = "This address names no place in the log. Press Filter to start from the newest."
	}
	return f
}

func (f filterForm) day(name string) time.Time {
	day, err := time.Parse(time.DateOnly, f.Get(name))
	if err != nil && f.Has(name) {
		f.Errors[name] = "Write a day as 2026-01-31."
	}
	return day
}

// With returns the address of this search with some fields changed, given as
// pairs of name and value. An empty value clears a field.
func (f filterForm) With(path string, pairs ...string) string {
	changed := url.Values{}
	for name := range f.Values {
		changed.Set(name, f.Get(name))
	}
	for pair := range slices.Chunk(pairs, 2) {
		changed.Set(pair[0], pair[1])
		if pair[1] == "" {
			changed.Del(pair[0])
		}
	}
	return (&url.URL{Path: path, RawQuery: changed.Encode()}).String()
}

type periodLink struct {
	Label, Address string
	Current        bool
}

func (f filterForm) periods(today time.Time) []periodLink {
	ago := func(days int) string { return today.AddDate(0, 0, -days).Format(time.DateOnly) }
	period := func(label, from, to string) periodLink {
		return periodLink{label, f.With("/audit", "from", from, "to", to), from == f.Get("from") && to == f.Get("to")}
	}
	return []periodLink{period("Any time", "", ""), period("Today", ago(0), ago(0)), period("Yesterday", ago(1), ago(1)), period("7 days", ago(6), ago(0))}
}
