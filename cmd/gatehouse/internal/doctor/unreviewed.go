package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy"
)

// An exposure is a column under a policy that shows it, or one that withholds it.
type exposure struct {
	policy.UnreviewedColumn
	withheld bool
}

// checkUnreviewed names each column once, with the profiles that have it, unless the base does.
func (e *checker) checkUnreviewed(check string, policies []*policy.Policy, catalog *policy.Catalog) {
	var exposures []exposure
	profiles := map[exposure][]string{}
	for _, p := range policies {
		for _, column := range p.Unreviewed(catalog) {
			x := exposure{column, p.WithholdsUnreviewed()}
			if profiles[x] == nil {
				exposures = append(exposures, x)
			}
			profiles[x] = append(profiles[x], p.Profile())
		}
	}
	var headings []string
	columns := map[string][]string{}
	for _, x := range exposures {
		heading := x.heading(profiles[x])
		if columns[heading] == nil {
			headings = append(headings, heading)
		}
		columns[heading] = append(columns[heading], fmt.Sprintf("%s (%s)", x.Column, x.LooksLike))
	}
	for _, heading := range headings {
		e.warn(check, heading+strings.Join(columns[heading], ", "), "Give each a mask under `column_masks`, or `none` if agents may see it.")
	}
}

func (x exposure) heading(profiles []string) string {
	heading := "agents can read unreviewed columns of " + x.Table.String() + ": "
	if x.withheld {
		heading = "unreviewed columns of " + x.Table.String() + " are withheld: "
	}
	if slices.Contains(profiles, "") {
		return heading
	}
	return "profile " + strings.Join(profiles, ", profile ") + ": " + heading
}
