package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/catalog"
)

// checkLabels logs and returns the labels and masks that suit no column. It
// gives up on a database that is slow to answer, which must not keep the gateway from starting.
func (p *Provider) checkLabels(ctx context.Context) (warnings []string) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	for _, db := range p.current.Load().everyProfile() {
		if !db.policy.NamesColumns() && !db.policy.ReviewsColumns() && !db.policy.NamesSecrets() {
			continue
		}
		var found []string
		_, err := db.catalog.GetIf(ctx, func(s *catalog.Snapshot) bool {
			found = db.policy.Check(s.Catalog)
			return len(found) == 0
		})
		if err != nil {
			found = []string{"its labels and masks were not checked, as its catalog could not be read"}
		}
		for _, warning := range found {
			// A profile mostly has those of its base.
			if slices.Contains(warnings, "database "+db.name+": "+warning) {
				continue
			} else if profile := db.policy.Profile(); profile != "" {
				warning = "profile " + profile + ": " + warning
			}
			p.cfg.Log.Warn("check the SQL policy", "database", db.name, "warning", warning)
			warnings = append(warnings, "database "+db.name+": "+warning)
		}
	}
	return warnings
}
