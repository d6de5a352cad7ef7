package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/catalog"
)

// checkPolicy logs and returns the rules that can't work as they were meant. It
// gives up on a database that is slow to answer, which must not keep the gateway from starting.
func (p *Provider) checkPolicy(ctx context.Context) (warnings []string) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	given, reloaded, usable := map[string]bool{}, map[*target]bool{}, map[filterText]bool{}
	for _, db := range p.current.Load().everyProfile() {
		for _, warning := range slices.Concat(db.policy.Omissions(), db.checkLabels(ctx, reloaded), db.checkRowRules(ctx, usable)) {
			// A profile mostly has those of its base.
			if given["database "+db.name+": "+warning] {
				continue
			} else if profile := db.policy.Profile(); profile != "" {
				warning = "profile " + profile + ": " + warning
			}
			p.cfg.Log.Warn("check the SQL policy", "database", db.name, "warning", warning)
			warnings = append(warnings, "database "+db.name+": "+warning)
			given[warnings[len(warnings)-1]] = true
		}
	}
	return warnings
}

// checkLabels returns the labels, masks, filters and notes that suit no column. A cached catalog
// may be why they don't, so it is read again, unless reloaded says that this check has read it.
func (db *database) checkLabels(ctx context.Context, reloaded map[*target]bool) (found []string) {
	protects := db.policy.NamesColumns() || db.policy.ReviewsColumns() || db.policy.NamesSecrets()
	if !protects && !db.policy.HasNotes() {
		return nil
	}
	cached := db.catalog.Cached()
	used, err := db.catalog.GetIf(ctx, func(s *catalog.Snapshot) bool {
		found = db.policy.Check(s.Catalog)
		return len(found) == 0 || reloaded[db.target]
	})
	reloaded[db.target] = reloaded[db.target] || err == nil && used != cached
	if err != nil && !protects {
		return []string{"its notes were not checked, as its catalog could not be read"}
	} else if err != nil {
		return []string{"its labels and masks were not checked, as its catalog could not be read"}
	}
	return found
}
