// Package undo takes back a captured write, statement by statement from the last.
//
// It first locks each row that the write left, and compares it with its image. It then
// writes the old images back, and is itself captured while it does. It succeeds only if
// the two captures cancel out, in every table. So no cascade and no trigger can make it
// do more, or less, than restore.
package undo

import (
	"cmp"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/show"
	"github.com/gatehouse/gatehouse/policy"
)

const (
	changedSince  = "its rows have changed since, and an undo never overwrites later work"
	leftOtherwise = "triggers or cascades would leave rows otherwise than they were before the write"
)

// A Conflict is an undo that must be rolled back. Its Problems name rows.
type Conflict struct {
	Reason   string
	Problems []tool.Problem
}

func (c *Conflict) Error() string { return c.Reason }

func conflict(reason string, problems *show.Problems) error {
	if list := problems.List(); list != nil {
		return &Conflict{reason, list}
	}
	return nil
}

// An undoing is one, in its transaction.
type undoing struct {
	tx          *pgexec.Tx
	recorder    *capture.Recorder
	definitions reach.Cache
	shown       func(target policy.Name, table *reach.Relation) map[string]string

	// targets has the view or table that the write reached each table through.
	targets map[policy.Name]policy.Name
	// varying has the columns that a trigger was seen to set by itself.
	varying map[policy.Name][]string
	// done has all that it has recorded.
	done []capture.Step
}

// Done is what an undo did.
type Done struct {
	// Steps has one for each of the write's, the last first.
	Steps []capture.Step
	// NotRestored has the columns that changed by themselves.
	NotRestored map[policy.Name][]string
	Transaction string
}

// Run undoes one of the Ways of a write that had no Obstacle. options must have Shown.
func Run(tx *pgexec.Tx, write []capture.Step, options capture.Options) (done Done, err error) {
	u := &undoing{tx: tx, shown: options.Shown, targets: map[policy.Name]policy.Name{}, varying: map[policy.Name][]string{}}
	for _, c := range capture.Changes(write) {
		u.targets[c.Table] = c.Write.Target
	}
	options.TriggerRows = true
	options.Shown = func(_ policy.Name, table *reach.Relation) map[string]string {
		return u.shown(u.targets[table.QualifiedName()], table)
	}
	u.recorder = capture.New(tx, options)
	tx.Queue(pgexec.Query{SQL: "SET CONSTRAINTS ALL DEFERRED"})
	for i, step := range slices.Backward(write) {
		undone, err := u.undo(step, i == 0)
		if err != nil {
			return done, err
		}
		done.Steps = append(done.Steps, undone)
	}
	done.NotRestored, done.Transaction = u.varying, u.recorder.Transaction
	return done, u.verify(write)
}

func (u *undoing) undo(step capture.Step, last bool) (capture.Step, error) {
	var tables []*table
	var problems show.Problems
	recorded := len(u.done)
	for i := range step.Changes {
		if c := &step.Changes[i]; c.Cause != tool.CauseTrigger {
			t, err := u.open(c)
			if err == nil {
				err = u.check(t, &problems)
			}
			if err != nil {
				return capture.Step{}, err
			}
			tables = append(tables, t)
		}
	}
	if err := conflict(changedSince, &problems); err != nil {
		return capture.Step{}, err
	}
	var edits []edit
	for _, t := range tables {
		// A probe has moved its own rows, and by its triggers perhaps those of the other tables.
		if len(u.done) > recorded {
			if err := u.relocate(t); err != nil {
				return capture.Step{}, err
			}
		}
		edits = append(edits, t.restoring())
	}
	net, astray, err := u.enforce(edits, last)
	return net, cmp.Or(err, u.overruled(astray))
}

// apply makes edits under capture. last has the deferred constraints checked, and their triggers fired.
func (u *undoing) apply(edits []edit, last bool) (capture.Step, error) {
	var writes []policy.Write
	for _, e := range edits {
		writes = append(writes, e.write())
	}
	to, err := u.definitions.Of(u.tx, writes, false)
	if err != nil {
		return capture.Step{}, err
	}
	// An earlier step's deferred triggers may change any table.
	to.Open = to.Open || last && len(u.done) > 0
	step, err := u.recorder.Record(to, func() (map[*reach.Table][]capture.Lookup, error) {
		lookups := map[*reach.Table][]capture.Lookup{}
		for _, e := range edits {
			if i := slices.IndexFunc(to.Tables, func(t *reach.Table) bool { return t.OID == e.now.OID || slices.Contains(t.Stores, e.now.OID) }); i >= 0 {
				lookups[to.Tables[i]] = append(lookups[to.Tables[i]], e.lookups()...)
			}
		}
		for _, sql := range statements(edits) {
			u.tx.Queue(pgexec.Query{SQL: sql})
		}
		if last {
			u.tx.Queue(pgexec.Query{SQL: "SET CONSTRAINTS ALL IMMEDIATE"})
		}
		return lookups, u.tx.Flush()
	})
	if err != nil {
		return step, err
	}
	u.done = append(u.done, step)
	return step, nil
}

// Obstacle says why a write can't be undone, or is empty. reaches has one for each step.
func Obstacle(write []capture.Step, reaches []*reach.Reach) string {
	for i, c := range capture.Changes(write) {
		name := c.Table.String()
		if c.Missing != "" {
			return "the rows of " + name + " are not kept: " + c.Missing
		}
		j := slices.IndexFunc(reaches[i].Tables, func(t *reach.Table) bool { return t.QualifiedName() == c.Table })
		if j < 0 {
			continue
		}
		switch t, n := reaches[i].Tables[j], c.Net(); {
		case t.HasRules:
			return name + " has rules"
		case n.Inserted > 0 && !t.MayDelete:
			return "the database role may not delete from " + name
		case n.Updated > 0 && !t.MayUpdate:
			return "the database role may not update " + name
		case n.Deleted > 0 && !t.MayInsert:
			return "the database role may not insert into " + name
		case n.Updated > 0 && slices.ContainsFunc(c.Columns, func(column reach.Column) bool {
			_, set := c.Write.Set[column.Name]
			return set && column.Identity == "a"
		}):
			return "it renumbers an identity column of " + name + " that is GENERATED ALWAYS"
		}
	}
	return ""
}
