package postgres

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/show"
	"github.com/gatehouse/gatehouse/policy"
)

// attributesUsed has those of a caller's that statements read, in a row filter or as claims.
func (db *database) attributesUsed(c tool.Caller, statements ...statement) map[string]string {
	used := map[string]string{}
	maps.Copy(used, db.policy.Claimed(c.Attributes))
	for _, st := range statements {
		for _, name := range st.Attributes {
			used[name] = c.Attributes[name]
		}
	}
	return used
}

// rulesOf identifies what a statement's result was made under. The masks and row filters are in
// its text. After a colon come the profile and the attributes, if it has any.
func (db *database) rulesOf(c tool.Caller, st statement) string {
	sum := sha256.Sum256([]byte(st.SQL))
	rules := hex.EncodeToString(sum[:])
	if profile, used := db.policy.Profile(), db.attributesUsed(c, st); profile != "" || len(used) > 0 {
		rules += fmt.Sprintf(":%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", profile, used)))
	}
	return rules
}

// showsAsMuch reports whether a statement would show today what it did under the rules that were kept.
func (db *database) showsAsMuch(c tool.Caller, st statement, kept string) bool {
	text, person, _ := strings.Cut(db.rulesOf(c, st), ":")
	keptText, keptPerson, _ := strings.Cut(kept, ":")
	return st.Allowed && person == keptPerson && (text == keptText || !st.Masked && !st.Filtered)
}

const whyRulesChanged = "the policy, your profile or your attributes have changed since. Read them with a SELECT."

func recallQuery(ctx context.Context, db *database, call tool.Call, kept tool.Result) (tool.Result, error) {
	return recall(ctx, db, call.Caller, kept, []sent{sentIn(call.Args)}, whyRulesChanged)
}

func recallWrite(ctx context.Context, db *database, call tool.Call, kept tool.Result) (tool.Result, error) {
	return recall(ctx, db, call.Caller, kept, listIn(call), whyRulesChanged)
}

// recall gives the rows of an approved statement only if it would be allowed today, and show
// no less. A label or a budget that is new counts too. whyNot ends the note on rows that are withheld.
func recall(ctx context.Context, db *database, c tool.Caller, kept tool.Result, list []sent, whyNot string) (tool.Result, error) {
	body, err := show.DecodeAnswer(kept.JSON)
	if err != nil {
		return tool.Result{}, err
	}
	// A store of an earlier format has no rules.
	rules, withheld := slices.Concat(strings.Fields(kept.Rules), make([]string, len(list))), false
	kept.Budget, kept.RowsReturned = nil, 0
	for i, result := range body.Each() {
		if len(result.Rows) == 0 {
			continue
		}
		why := whyNot
		if db != nil {
			decisions, err := db.decide(ctx, false, policy.Request{SQL: list[i].sql, MayWrite: true, Params: &list[i].params})
			st := statement{decision: decisions[0]}
			if st.Verdict = st.WithAttributes(c.Attributes); err != nil {
				why = "the database's catalog could not be read to check them. Ask again shortly."
			} else if db.showsAsMuch(c, st, rules[i]) {
				kept.Untrusted, kept.Secret = cmp.Or(st.Untrusted, kept.Untrusted), cmp.Or(st.Secret, kept.Secret)
				kept.Budget, kept.RowsReturned = db.budget(), kept.RowsReturned+int64(len(result.Rows))
				continue
			}
		}
		result.Withhold(why)
		withheld = true
	}
	if withheld {
		// The rows that stay have moved, so they keep their hashes.
		kept.JSON, kept.Personal = body.Encode(), nil
	}
	return kept, nil
}
