package admin

import (
	"net/http"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/console/rights"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// groupChoices offers every group, and those of ticked that no module declares
// at present, so that saving the form drops none unseen.
func groupChoices(v *page.Visit, ticked []string) (rights.GroupChoices, error) {
	catalog, err := v.Authority.Catalog(v.Ctx)
	if err != nil {
		return nil, err
	}
	groups := slices.Clone(catalog.Groups())
	for _, name := range ticked {
		if !slices.ContainsFunc(groups, func(g tool.Group) bool { return g.Name == name }) {
			groups = append(groups, tool.Group{Name: name, Description: "Opens nothing at present: no installed module has this group"})
		}
	}
	choices := rights.Choices(catalog, groups)
	for i, g := range choices {
		choices[i].Ticked = slices.Contains(ticked, g.Name)
	}
	return choices, nil
}

// tickedGroups is never nil, as no groups is a choice too.
func tickedGroups(v *page.Visit) []string { return append([]string{}, v.Request.PostForm["groups"]...) }

// readGroups puts the form's ticks on the page. It refuses a form that started from
// other groups, which could hand back one that was taken away since.
func readGroups(v *page.Visit, data *userPage) (err error) {
	if data.State == identity.Offboarded {
		return page.NewError(http.StatusConflict, data.Name+" is offboarded, so no groups were saved.")
	}
	if v.Field("held") != data.HeldGroups() {
		return page.NewError(http.StatusConflict, "These groups were changed after you opened the page, so nothing was saved. They are shown as they are now.")
	}
	data.Choices, err = groupChoices(v, tickedGroups(v))
	return err
}

func (p Pages) refillGroups(v *page.Visit) error { return p.refillUser(v, readGroups) }

func (p Pages) setGroups(v *page.Visit) error {
	data, err := p.loadUserPage(v)
	if err != nil {
		return err
	}
	if err := readGroups(v, data); err != nil {
		return v.RenderAgain(err, data)
	}
	changed, _, err := callAccounts[account](v, p.Dispatcher, "set_groups", accountArguments{data.Name, tickedGroups(v)})
	if err != nil {
		return v.RenderAgain(err, data)
	}
	return afterAccountChanged(v, changed, "The groups are saved. They apply from the next call on.")
}
