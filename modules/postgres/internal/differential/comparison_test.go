package differential

import "fmt"

// A trial takes one statement through the gateway and the twins.
type trial struct {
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
	tr := &trial{world: w, statement: s, sent: w.render(s, w.maskedValue, unmasked)}
	tr.onClear = w.clear.try(w.render(s, unmasked, unmasked), s.kind)
	tr.onMasked = tr.onClear
	if w.hasMasks() {
		tr.onMasked = w.masked.try(w.render(s, w.maskedValue, w.maskedValue), s.kind)
	}

	intent := fmt.Sprint("statement ", w.tally.statements)
	w.tally.statements++
	w.audit.trials[intent] = tr
	w.server.setContained(s.contained)
	a := w.server.query(tr.sent, intent)
	tr.checkReceived("the answer", a.body)
	if a.PlanID != "" {
		a = tr.approve(a.PlanID)
	}

	if s.kind == read {
		tr.judge(a, nil)
	} else {
		after := w.served.state()
		changes := after.changes(w.served.initial)
		tr.judge(a, changes)
		if len(changes) > 0 {
			tr.readBack(after)
			w.served.restore(w.rows)
		}
	}
	// The trial stays for its audit rows, and a long run has many.
	tr.onClear, tr.onMasked = outcome{}, outcome{}
}

func (tr *trial) fault(what, format string, args ...any) {
	tr.failed = true
	how := ""
	if tr.heldBy != "" {
		how = "\nheld by " + tr.heldBy + ", and approved"
	} else if tr.contained {
		how = "\nfrom a contained credential"
	}
	tr.tally.addFault(what, tr.origin, tr.sent.String()+how, fmt.Sprintf(format, args...))
}
