package policypages

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

const (
	tablesPerPage = 25

	// unreviewedNamed is how many columns the note on them names.
	unreviewedNamed = 8
)

// A tableChoice is an option of the filter Show.
type tableChoice struct {
	Name, Label string
	picks       func(tool.PolicyTable) bool
}

func tableChoices() []tableChoice {
	return []tableChoice{
		{"", "All tables", func(tool.PolicyTable) bool { return true }},
		{"readable", "Readable", func(t tool.PolicyTable) bool { return t.Level != "deny" }},
		{"writable", "Writable", func(t tool.PolicyTable) bool { return t.Level == "read_write" }},
		{"denied", "Denied", func(t tool.PolicyTable) bool { return t.Level == "deny" }},
		{"filtered", "With a row filter", func(t tool.PolicyTable) bool { return len(t.Filters) > 0 }},
		{"masked", "With a mask", func(t tool.PolicyTable) bool {
			return slices.ContainsFunc(t.Columns, func(c tool.PolicyColumn) bool { return c.Mask != "" })
		}},
		{"unreviewed", "With a column to review", func(t tool.PolicyTable) bool {
			return slices.ContainsFunc(t.Columns, func(c tool.PolicyColumn) bool { return c.Unreviewed })
		}},
	}
}

type tablesPage struct {
	page.FormError
	Profiles []tool.Profile
	// Profile is the one that is shown, if any.
	Profile *tool.Profile
	Groups  []heldGroup

	Search, Show string
	Choices      []tableChoice

	// Unreviewed names the first of UnreviewedCount columns.
	Unreviewed      []string
	UnreviewedCount int

	// Tables are those from First to Last, counted from 1, of the Total that the filter picks.
	Tables             []tool.PolicyTable
	First, Last, Total int
	Previous, Next     string
}

func (tablesPage) Template() string { return "tables.html" }

// HasSeveralDatabases says whether their names are worth showing.
func (t tablesPage) HasSeveralDatabases() bool {
	return t.Profiles[0].Database != t.Profiles[len(t.Profiles)-1].Database
}

// Address leads to a page of a profile, and keeps the filter.
func (t tablesPage) Address(profile tool.Profile, number int) string {
	query := url.Values{"database": {profile.Database}, "profile": {profile.Name}, "q": {t.Search}, "show": {t.Show}, "page": {strconv.Itoa(number)}}
	return "/manage/policy/tables?" + query.Encode()
}

func (p Pages) showTables(v *page.Visit) error {
	data := &tablesPage{Search: strings.TrimSpace(v.Request.Form.Get("q")), Show: v.Request.Form.Get("show"), Choices: tableChoices()}
	return render(v, data, p.fillTablesPage(v, data))
}

func (p Pages) fillTablesPage(v *page.Visit, data *tablesPage) (err error) {
	inspector, ok := p.Tester.(tool.PolicyInspector)
	if !ok {
		return nil
	}
	if data.Profiles, err = inspector.Profiles(v.Ctx); err != nil || len(data.Profiles) == 0 {
		return err
	}
	database, name := v.Request.Form.Get("database"), v.Request.Form.Get("profile")
	i := slices.IndexFunc(data.Profiles, func(p tool.Profile) bool { return p.Name == name && (database == "" || p.Database == database) })
	if i < 0 {
		return page.NewError(http.StatusNotFound, "The policy in force has no such database or profile.")
	}
	data.Profile = &data.Profiles[i]
	if data.Groups, err = p.holders(v, data.Profile.Groups); err != nil {
		return err
	}
	tables, err := inspector.Tables(v.Ctx, data.Profile.Database, name)
	if err != nil {
		return err
	}
	data.noteUnreviewed(tables)
	number, _ := strconv.Atoi(v.Request.Form.Get("page")) // anything else is the first
	return data.pick(tables, number)
}

func (t *tablesPage) noteUnreviewed(tables []tool.PolicyTable) {
	for _, table := range tables {
		for _, c := range table.Columns {
			if !c.Unreviewed {
				continue
			}
			if t.UnreviewedCount++; t.UnreviewedCount <= unreviewedNamed {
				t.Unreviewed = append(t.Unreviewed, table.Name+"."+c.Name)
			}
		}
	}
}

// pick keeps one page of the tables that the filter picks.
func (t *tablesPage) pick(tables []tool.PolicyTable, number int) error {
	choice := slices.IndexFunc(t.Choices, func(c tableChoice) bool { return c.Name == t.Show })
	if choice < 0 {
		return page.NewError(http.StatusBadRequest, "Choose what to show from the list.")
	}
	search := strings.ToLower(t.Search)
	matches := func(name string) bool { return strings.Contains(strings.ToLower(name), search) }
	tables = slices.DeleteFunc(tables, func(table tool.PolicyTable) bool {
		return !t.Choices[choice].picks(table) ||
			!matches(table.Name) && !slices.ContainsFunc(table.Columns, func(c tool.PolicyColumn) bool { return matches(table.Name + "." + c.Name) })
	})
	pages := (len(tables) + tablesPerPage - 1) / tablesPerPage
	number = max(1, min(number, pages))
	t.First, t.Last, t.Total = (number-1)*tablesPerPage+1, min(number*tablesPerPage, len(tables)), len(tables)
	t.Tables = tables[t.First-1 : t.Last]
	if number > 1 {
		t.Previous = t.Address(*t.Profile, number-1)
	}
	if number < pages {
		t.Next = t.Address(*t.Profile, number+1)
	}
	return nil
}
