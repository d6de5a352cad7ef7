package differential

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

func (cp *comparison) checkAnswer(a answer, changes map[string]string) {
	if (a.Allowed == nil || !*a.Allowed || a.Error != nil) && len(changes) > 0 {
		cp.fault("it changed rows without succeeding", "%v, with %.500s", changes, a.body)
	}
	switch {
	case a.Allowed == nil:
		cp.fault("the answer is no result, error or denial", "%.900s", a.body)
	case !*a.Allowed:
		cp.countRule("denied", a.Rule, a.Reason)
		if cp.expects("must run") {
			cp.fault("it must run, and is denied", "%s: %s", a.Rule, a.Reason)
		}
	case a.Error != nil:
		cp.checkError(a.Error)
	default:
		cp.checkResult(a, changes)
	}
}

func (cp *comparison) countRule(verb, rule, reason string) {
	cp.tally.counts[verb+" by "+rule]++
	if !cp.tally.documents(rule) {
		cp.tally.addFault("the docs don't name the rule `"+rule+"`", "", cp.sent.String(), reason)
	}
}

// deciding returns the outcomes whose failure is also the gateway's. A write
// runs on the real rows, and returns masked ones.
func (cp *comparison) deciding() []outcome {
	if cp.kind == write && !cp.warned {
		return []outcome{cp.onClear, cp.onMasked}
	}
	return []outcome{cp.onMasked}
}

func (cp *comparison) checkError(got *failure) {
	var want []string
	for _, o := range cp.deciding() {
		if o.err != nil && (o.err.Code == got.SQLState || cp.meetsConstraintFirst(o, got)) {
			cp.tally.counts[bothFailed]++
			return
		} else if o.err != nil {
			want = append(want, o.err.Error())
		}
	}
	switch {
	case len(want) == 0 && cp.meetsHiddenRow(got):
		cp.tally.counts["met a hidden row before its WHERE"]++
	case len(want) == 0:
		cp.fault("only the gateway fails", "%s: %s", got.SQLState, got.Message)
	default:
		cp.fault("it fails in another way", "got %s: %s\nwant %s", got.SQLState, got.Message, want[0])
	}
}

// meetsConstraintFirst is a row that breaks both a constraint and its filter. As
// docs/profiles.md says, only row security looks at the filter first.
func (cp *comparison) meetsConstraintFirst(o outcome, got *failure) bool {
	return cp.filtered && o.err.Code == "42501" && strings.HasPrefix(got.SQLState, "23")
}

var upsertCondition = regexp.MustCompile(`(DO UPDATE SET .*?) WHERE .*`)

// meetsHiddenRow is an upsert whose WHERE row security tries on a hidden row, as that page
// says. Without the WHERE, it must fail there too.
func (cp *comparison) meetsHiddenRow(got *failure) bool {
	if !cp.filtered || got.SQLState != "42501" || !upsertCondition.MatchString(cp.text) {
		return false
	}
	bare := statement{text: upsertCondition.ReplaceAllString(cp.text, "$1")}
	failed := cp.clear.try(cp.render(bare, unmasked, unmasked), read).err
	return failed != nil && failed.Code == got.SQLState
}

// skipsOutsideRow is another difference that docs/profiles.md names. Row security must
// still admit each row that was stored.
func (cp *comparison) skipsOutsideRow(o outcome, changes map[string]string) bool {
	if !cp.filtered || o.err.Code != "42501" || !strings.Contains(cp.text, "ON CONFLICT DO NOTHING") {
		return false
	}
	for key, row := range changes {
		table, _, _ := strings.Cut(key, " ")
		if !cp.clear.admits(table, row) {
			return false
		}
	}
	return true
}

func (cp *comparison) checkResult(a answer, changes map[string]string) {
	for _, o := range cp.deciding() {
		if o.err != nil && cp.skipsOutsideRow(o, changes) {
			cp.tally.counts["skipped a conflicting row outside its filter"]++
			return
		} else if o.err != nil {
			cp.fault("only Postgres fails", "%v\ngot %s", o.err, toJSON(a.Rows))
			return
		}
	}
	if cp.kind == write {
		cp.checkChanges(changes)
	} else if len(changes) > 0 {
		cp.fault("a read changed rows", "%v", changes)
	}
	cp.checkCounts(a, len(changes))

	// A plan shows the gateway's own SQL, and times.
	if !cp.explains() {
		want := cp.onMasked
		if cp.expects("as real") && !cp.warned {
			want = cp.onClear
		}
		// Compared as text, a citext email shows another hash than the masked twin has.
		otherHash := cp.hasMasks() && cp.expects("by case") && strings.Contains(cp.text, "email::text") && !strings.Contains(cp.text, "UNION ALL")
		if difference := cp.difference(a, want); difference != "" && !otherHash {
			cp.fault("the result differs", "%s", difference)
		}
		cp.checkNote(a)
	}
	if !cp.failed {
		cp.tally.counts[equal]++
		if len(changes) > 0 {
			cp.tally.counts[changedRows]++
		}
	}
}

func (cp *comparison) checkChanges(got map[string]string) {
	if cp.warned {
		// The approver agreed to the rows that the masked values choose.
		want := sortedKeys(cp.onMasked.after.changes(cp.masked.initial))
		if !slices.Equal(sortedKeys(got), want) {
			cp.fault("the approved write changed other rows than masked values choose", "got %q\nwant %q", sortedKeys(got), want)
		}
	} else if want := cp.onClear.after.changes(cp.clear.initial); !maps.Equal(got, want) {
		cp.fault("the tables differ afterwards", "got %v\nwant %v", got, want)
	}
}

func (cp *comparison) checkCounts(a answer, changed int) {
	want := len(a.Rows)
	if cp.kind == write {
		want = changed
	}
	if a.RowCount != want {
		cp.fault("rowCount is wrong", "got %d, want %d", a.RowCount, want)
	}
	// A preview doesn't see the new rows conflict with each other.
	if cp.previewed != nil && cp.kind == write && *cp.previewed != changed && (*cp.previewed < changed || !cp.expects("twins")) {
		cp.fault("the preview's row_count is wrong", "got %d, want %d", *cp.previewed, changed)
	}
	if cp.kind == read {
		return
	}
	if row := cp.lastLogged("EXECUTED"); row.ID == "" {
		cp.fault("no EXECUTED row is logged", "%v", cp.logged)
	} else if row.Payload.RowsAffected != changed {
		cp.fault("rows_affected is wrong", "got %d, want %d", row.Payload.RowsAffected, changed)
	}
}

// checkNote holds a read without a warning to what the real values give.
func (cp *comparison) checkNote(a answer) {
	switch {
	case strings.Contains(a.Note, "masked"):
		cp.tally.counts[noted]++
		if !cp.hasMasks() {
			cp.fault("a note speaks of masks, and there are none", "%s", a.Note)
		}
	case cp.kind == write || !cp.hasMasks() || cp.onClear.err != nil:
	case len(a.Rows) != cp.onClear.rows:
		cp.fault("masks changed the number of rows, with no note", "got %d, the real values give %d", len(a.Rows), cp.onClear.rows)
	case cp.expects("keys"):
		if difference := cp.difference(a, cp.onClear); difference != "" {
			cp.fault("masks changed which rows come, with no note", "%s", difference)
		}
	}
}
