// Package rights is the part of a form where a person hands some of their groups
// to an agent. Consent and New token share it.
package rights

import (
	"embed"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

//go:embed templates/*.html
var files embed.FS

// Files has the partial "rights", which shows a Form.
func Files() page.Files { return page.Files{FS: files} }

// A Form is what an agent is to get.
type Form struct {
	Groups   []GroupChoice
	ReadOnly bool
	Days     int
}

// A GroupChoice is a group with its checkbox.
type GroupChoice struct {
	tool.Group
	Ticked bool
}

// Durations are the lengths of access on offer, in days.
func (Form) Durations() []int { return []int{1, 7, 30, 90} }

// Offer has the groups that the person holds, and starts from the safe choice.
func Offer(v *page.Visit) (Form, error) {
	catalog, err := v.Authority.Catalog(v.Ctx)
	if err != nil {
		return Form{}, err
	}
	f := Form{ReadOnly: true, Days: 30}
	for _, sensitive := range []bool{false, true} {
		for _, g := range catalog.Groups() {
			if g.Sensitive == sensitive && v.Principal.Caller.Holds(g.Name) {
				f.Groups = append(f.Groups, GroupChoice{Group: g, Ticked: !sensitive})
			}
		}
	}
	return f, nil
}

// Read takes the person's choices from the form, and returns the ticked groups.
func (f *Form) Read(v *page.Visit) ([]string, error) {
	sent := v.Request.PostForm["groups"]
	var ticked []string
	for i, g := range f.Groups {
		f.Groups[i].Ticked = slices.Contains(sent, g.Name)
		if f.Groups[i].Ticked {
			ticked = append(ticked, g.Name)
		}
	}
	f.ReadOnly = v.Field("read_only") != ""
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
	return ticked, nil
}

// Lifetime is how long the access lasts.
func (f *Form) Lifetime() time.Duration { return time.Duration(f.Days) * 24 * time.Hour }
