package differential

import (
	"maps"
	"slices"
	"strings"
)

func (tr *trial) judge(a answer, changes map[string]string) {
	if (a.Allowed == nil || !*a.Allowed || a.Error != nil) && len(changes) > 0 {
		tr.fault("it changed rows without succeeding", "%v, with %.500s", changes, a.body)
	}
	switch {
	case a.Allowed == nil:
		tr.fault("the answer is no result, error or denial", "%.900s", a.body)
	case !*a.Allowed:
		tr.countRule("denied", a.Rule, a.Reason)
		if tr.expects("must run") {
			tr.fault("it must run, and is denied", "%s: %s", a.Rule, a.Reason)
		}
	case a.Error != nil:
		tr.judgeError(a.Error)
	default:
		tr.judgeResult(a, changes)
	}
}

func (tr *trial) countRule(verb, rule, reason string) {
	tr.tally.counts[verb+" by "+rule]++
	if !tr.tally.documents(rule) {
		tr.tally.addFault("the docs don't name the rule `"+rule+"`", "", tr.sent.String(), reason)
	}
}

// deciding returns the outcomes whose failure is also the gateway's. A write
// runs on the real rows, and returns masked ones.
func (tr *trial) deciding() []outcome {
	if tr.kind == write && !tr.warned {
		return []outcome{tr.onClear, tr.onMasked}
	}
	return []outcome{tr.onMasked}
}

func (tr *trial) judgeError(got *failure) {
	var want []string
	for _, o := range tr.deciding() {
		if o.err != nil && o.err.Code == got.SQLState {
			tr.tally.counts[bothFailed]++
			return
		} else if o.err != nil {
			want = append(want, o.err.Error())
		}
	}
	if len(want) == 0 {
		tr.fault("only the gateway fails", "%s: %s", got.SQLState, got.Message)
	} else {
		tr.fault("it fails in another way", "got %s: %s\nwant %s", got.SQLState, got.Message, want[0])
	}
}

func (tr *trial) judgeResult(a answer, changes map[string]string) {
	for _, o := range tr.deciding() {
		if o.err != nil {
			tr.fault("only Postgres fails", "%v\ngot %s", o.err, toJSON(a.Rows))
			return
		}
	}
	if tr.kind == write {
		tr.checkChanges(changes)
	} else if len(changes) > 0 {
		tr.fault("a read changed rows", "%v", changes)
	}
	tr.checkCounts(a, len(changes))

	// A plan shows the gateway's own SQL, and times.
	if !tr.explains() {
		want := tr.onMasked
		if tr.expects("as real") && !tr.warned {
			want = tr.onClear
		}
		// Compared as text, a citext email shows another hash than the masked twin has.
		otherHash := tr.hasMasks() && tr.expects("by case") && strings.Contains(tr.text, "email::text") && !strings.Contains(tr.text, "UNION ALL")
		if difference := tr.difference(a, want); difference != "" && !otherHash {
			tr.fault("the result differs", "%s", difference)
		}
		tr.checkNote(a)
	}
	if !tr.failed {
		tr.tally.counts[equal]++
		if len(changes) > 0 {
			tr.tally.counts[changedRows]++
		}
	}
}

func (tr *trial) checkChanges(got map[string]string) {
	if tr.warned {
		// The approver agreed to the rows that the masked values choose.
		want := sortedKeys(tr.onMasked.after.changes(tr.masked.initial))
		if !slices.Equal(sortedKeys(got), want) {
			tr.fault("the approved write changed other rows than masked values choose", "got %q\nwant %q", sortedKeys(got), want)
		}
	} else if want := tr.onClear.after.changes(tr.clear.initial); !maps.Equal(got, want) {
		tr.fault("the tables differ afterwards", "got %v\nwant %v", got, want)
	}
}

func (tr *trial) checkCounts(a answer, changed int) {
	want := len(a.Rows)
	if tr.kind == write {
		want = changed
	}
	if a.RowCount != want {
		tr.fault("rowCount is wrong", "got %d, want %d", a.RowCount, want)
	}
	// A preview doesn't see the new rows conflict with each other.
	if tr.previewed != nil && tr.kind == write && *tr.previewed != changed && (*tr.previewed < changed || !tr.expects("twins")) {
		tr.fault("the preview's row_count is wrong", "got %d, want %d", *tr.previewed, changed)
	}
	if tr.kind == read {
		return
	}
	if row := tr.lastLogged("EXECUTED"); row.ID == "" {
		tr.fault("no EXECUTED row is logged", "%v", tr.logged)
	} else if row.Payload.RowsAffected != changed {
		tr.fault("rows_affected is wrong", "got %d, want %d", row.Payload.RowsAffected, changed)
	}
}

// checkNote holds a read without a warning to what the real values give.
func (tr *trial) checkNote(a answer) {
	switch {
	case strings.Contains(a.Note, "masked"):
		tr.tally.counts[noted]++
		if !tr.hasMasks() {
			tr.fault("a note speaks of masks, and there are none", "%s", a.Note)
		}
	case tr.kind == write || !tr.hasMasks() || tr.onClear.err != nil:
	case len(a.Rows) != tr.onClear.rows:
		tr.fault("masks changed the number of rows, with no note", "got %d, the real values give %d", len(a.Rows), tr.onClear.rows)
	case tr.expects("keys"):
		if difference := tr.difference(a, tr.onClear); difference != "" {
			tr.fault("masks changed which rows come, with no note", "%s", difference)
		}
	}
}
