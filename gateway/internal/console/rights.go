package console

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// rights is the part of a form where a person hands some of their groups to an
// agent. It starts from the safe choice.
type rights struct {
	Groups   []groupChoice
	ReadOnly bool
	Days     int
}

type groupChoice struct {
	tool.Group
	Ticked bool
}

// Durations are the lengths of access on offer, in days.
func (rights) Durations() []int { return []int{1, 7, 30, 90} }

func (v *visit) offerRights() (rights, error) {
	catalog, err := v.Authority.Catalog(v.ctx)
	if err != nil {
		return rights{}, err
	}
	r := rights{ReadOnly: true, Days: 30}
	for _, sensitive := range []bool{false, true} {
		for _, g := range catalog.Groups() {
			if g.Sensitive == sensitive && v.who.Caller.Holds(g.Name) {
				r.Groups = append(r.Groups, groupChoice{g, !sensitive})
			}
		}
	}
	return r, nil
}

// read takes the person's choices from the form, and returns the ticked groups.
func (r *rights) read(v *visit) ([]string, error) {
	sent := v.r.PostForm["groups"]
	var ticked []string
	for i, g := range r.Groups {
		if r.Groups[i].Ticked = slices.Contains(sent, g.Name); r.Groups[i].Ticked {
			ticked = append(ticked, g.Name)
		}
	}
	r.ReadOnly = v.field("read_only") != ""
	days, _ := strconv.Atoi(v.field("days"))
	if !slices.Contains(r.Durations(), days) {
		return nil, problem(http.StatusBadRequest, "Choose how long the access lasts.")
	}
	r.Days = days
	switch {
	case slices.ContainsFunc(sent, func(g string) bool { return !slices.Contains(ticked, g) }):
		return nil, problem(http.StatusForbidden, "You can hand over only groups that you hold yourself.")
	case len(ticked) == 0:
		return nil, problem(http.StatusBadRequest, "Tick at least one group.")
	}
	return ticked, nil
}

func (r *rights) lifetime() time.Duration { return time.Duration(r.Days) * 24 * time.Hour }
