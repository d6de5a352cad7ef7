package differential

import "fmt"

// A comparison takes one statement through the gateway and the twins.
type comparison struct {
	*world
	statement
	sent query

	onClear, onMasked outcome
	heldBy            string
	previewed         *int
	logged            []auditRow
	failed            bool

	// warned says that the approver was told that masked values choose the rows.
	warned bool
}

func (w *world) run(s statement) {
	cp := &comparison{world: w, statement: s, sent: w.render(s, w.maskedValue, unmasked)}
	cp.onClear = w.clear.try(w.render(s, unmasked, unmasked), s.kind)
	cp.onMasked = cp.onClear
	if w.hasMasks() {
		cp.onMasked = w.masked.try(w.render(s, w.maskedValue, w.maskedValue), s.kind)
	}

	intent := fmt.Sprint("statement ", w.tally.statements)
	w.tally.statements++
	w.audit.comparisons[intent] = cp
	w.server.setContained(s.contained)
	tried, err := w.try(cp.sent.sql)
	must(w.t, err)
	a := w.server.query(cp.sent, intent)
	cp.checkTry(tried, a)
	cp.checkReceived("the answer", a.body)
	if a.PlanID != "" {
		a = cp.approve(a.PlanID)
	}

	if s.kind == read {
		cp.checkAnswer(a, nil)
	} else {
		after := w.served.state()
		changes := after.changes(w.served.initial)
		cp.checkAnswer(a, changes)
		if len(changes) > 0 {
			cp.readBack(after)
			w.served.restore(w.rows)
		}
	}
	// The comparison stays for its audit rows, and a long run has many.
	cp.onClear, cp.onMasked = outcome{}, outcome{}
}

func (cp *comparison) fault(what, format string, args ...any) {
	cp.failed = true
	how := ""
	if cp.heldBy != "" {
		how = "\nheld by " + cp.heldBy + ", and approved"
	} else if cp.contained {
		how = "\nfrom a contained credential"
	}
	cp.tally.addFault(what, cp.origin, cp.sent.String()+how, fmt.Sprintf(format, args...))
}
