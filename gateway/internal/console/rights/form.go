package rights

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A Form is what an agent is to get.
type Form struct {
	Groups   GroupChoices
	ReadOnly bool
	Compact  bool
	Days     int

	// AskedToWrite says that the app asked for a group that can change data.
	AskedToWrite bool

	catalog *catalog.Catalog
}

// Durations are the lengths of access on offer, in days.
func (Form) Durations() []int { return []int{1, 7, 30, 90} }

// Lifetime is how long the access lasts.
func (f *Form) Lifetime() time.Duration { return time.Duration(f.Days) * 24 * time.Hour }

// HasSensitive reports whether a sensitive group is on offer.
func (f Form) HasSensitive() bool {
	return slices.ContainsFunc(f.Groups, func(g GroupChoice) bool { return g.Sensitive })
}

// Offer has the groups that the person may hand over. It ticks those that an app asked
// for, or else the least useful that the person holds, and lists them first. Nobody
// vouches for an app, so its request ticks no sensitive group, and leaves Read-only on.
func Offer(v *page.Visit, asked ...string) (Form, error) {
	c, err := v.Authority.Catalog(v.Ctx)
	if err != nil {
		return Form{}, err
	}
	person := v.Principal.Caller
	grantable := c.Grantable(person.Groups)
	offered := slices.DeleteFunc(c.Groups(), func(g tool.Group) bool { return !slices.Contains(grantable, g.Name) })
	f := Form{Groups: Choices(c, offered), ReadOnly: true, Days: 30, catalog: c}

	wanted := c.WithIncluded(asked...)
	f.tick(func(g GroupChoice) bool { return !g.Sensitive && slices.Contains(wanted, g.Name) })
	f.AskedToWrite = slices.ContainsFunc(f.ticked(), c.Writes)
	if len(f.ticked()) == 0 {
		least := c.WithIncluded(c.LeastUseful(person.Groups))
		f.tick(func(g GroupChoice) bool { return slices.Contains(least, g.Name) })
	}
	for i, g := range f.Groups {
		f.Groups[i].Asked, f.Groups[i].Singly = slices.Contains(asked, g.Name), !person.Holds(g.Name)
	}
	f.sort()
	return f, nil
}

// sort moves the groups that share a Note together, as their order counts.
func (f *Form) sort() {
	leads := map[string]bool{}
	for _, g := range f.Groups {
		leads[g.Note] = leads[g.Note] || g.Ticked || g.Asked
	}
	place := func(g GroupChoice) int {
		switch {
		case g.Ticked || g.Asked || g.Note != "" && leads[g.Note]:
			return 0
		case g.Note != "":
			return 3
		case g.Sensitive:
			return 2
		default:
			return 1
		}
	}
	slices.SortStableFunc(f.Groups, func(a, b GroupChoice) int { return place(a) - place(b) })
}

func (f *Form) tick(which func(GroupChoice) bool) {
	for i, g := range f.Groups {
		f.Groups[i].Ticked = which(g)
	}
}

func (f *Form) ticked() (names []string) {
	for _, g := range f.Groups {
		if g.Ticked {
			names = append(names, g.Name)
		}
	}
	return names
}

// Read fills the form in as it was sent. It returns what the agent gets: the
// ticked groups, and those that they include.
func (f *Form) Read(v *page.Visit) ([]string, error) {
	sent := v.Request.PostForm["groups"]
	f.tick(func(g GroupChoice) bool { return slices.Contains(sent, g.Name) })
	ticked := f.ticked()
	f.ReadOnly, f.Compact = v.Field("read_only") != "", v.Field("compact") != ""
	days, _ := strconv.Atoi(v.Field("days"))
	if !slices.Contains(f.Durations(), days) {
		return nil, page.NewError(http.StatusBadRequest, "Choose how long the access lasts.")
	}
	f.Days = days
	switch {
	case slices.ContainsFunc(sent, func(g string) bool { return !slices.Contains(ticked, g) }):
		return nil, page.NewError(http.StatusForbidden, "You can hand over only groups that you hold yourself.")
	case len(ticked) == 0:
		return nil, page.NewError(http.StatusBadRequest, "Tick at least one group.")
	}
	return f.catalog.WithIncluded(ticked...), nil
}

// Retick goes after Read, and reports whether the form was sent by a button such
// as All or None. It has then changed the ticks, and the form is to be shown again.
func (f *Form) Retick(v *page.Visit) bool {
	which := v.Field("tick")
	if which != "" {
		f.tick(func(g GroupChoice) bool { return !g.Singly && (which == "all" || which == "ordinary" && !g.Sensitive) })
	}
	return which != ""
}
