package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/show"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/undo"
	"github.com/gatehouse/gatehouse/policy"
)

// An undoCall takes one write back.
type undoCall struct {
	db      *database
	session pgexec.Session
	options capture.Options
	write   []capture.Step
}

// PrepareUndo implements tool.Undoer. The policy only decides what the person is shown: the
// write was allowed, and a cascade may have reached a table that agents can't write to.
func (p *Provider) PrepareUndo(ctx context.Context, person tool.Caller, kept []byte) (tool.Step, error) {
	u, err := p.newUndoCall(ctx, person, kept)
	if err != nil {
		return tool.Step{}, err
	}
	facts := tool.Facts{Tenant: u.db.tenant, Database: u.db.name, Profile: u.db.policy.Profile()}
	for _, cause := range []tool.Cause{tool.CauseWrite, tool.CauseCascade} {
		facts.Tables = append(facts.Tables, changedBy(cause, u.write)...)
	}
	return tool.Step{Writes: true, Facts: facts, Preview: u.preview, Run: u.run}, nil
}

// Committed implements tool.Undoer.
func (p *Provider) Committed(ctx context.Context, kept []byte, transaction string) (bool, error) {
	u, err := p.newUndoCall(ctx, tool.Caller{}, kept)
	if err != nil {
		return false, err
	}
	// Recovery from a crash resets the statistics.
	found, err := pgexec.InspectJSON[struct {
		Status    string
		Recovered time.Time
	}](ctx, u.db.pool, u.session, `SELECT json_build_object('status', pg_xact_status($1::xid8), 'recovered', pg_stat_get_bgwriter_stat_reset_time())`, transaction)
	if e, ok := errors.AsType[*pgexec.ServerError](err); ok && e.SQLState == "22023" {
		// The id is still to be given out: the server has lost the transaction in a crash.
		return false, nil
	} else if err != nil {
		return false, u.db.failed(err)
	}
	switch status := found[0].Status; {
	case status == "aborted":
		return false, nil
	case status == "in progress":
		return false, &tool.Error{Class: tool.ClassConflict, Locked: true, Message: "its transaction has not ended yet"}
	case status == "committed" && !u.keylessBefore(found[0].Recovered):
		return true, nil
	}
	return false, &tool.Error{Class: tool.ClassConflict, Message: "the database no longer knows whether its transaction committed"}
}

// keylessBefore reports whether the write changed rows that have no key, before a crash. Its id
// may have been lost then, and given to another transaction. Rows with a key would show that
// to the undo, and others can't be told from their twins.
func (u *undoCall) keylessBefore(crash time.Time) bool {
	for i, c := range capture.Changes(u.write) {
		if c.Cause != tool.CauseTrigger && len(c.Key) == 0 && u.write[i].Clock.Start.Before(crash) {
			return true
		}
	}
	return false
}

func (p *Provider) newUndoCall(ctx context.Context, person tool.Caller, kept []byte) (*undoCall, error) {
	var write images
	if err := json.Unmarshal(kept, &write); err != nil {
		return nil, fmt.Errorf("read the images of a write: %w", err)
	}
	a, err := p.refresh(ctx)
	if err != nil {
		return nil, err
	}
	db := a.database(write.Database)
	if db == nil {
		return nil, &tool.Error{Class: tool.ClassConflict, Message: "its database, " + write.Address + ", is not set up here (GATEHOUSE_SQL_URL, GATEHOUSE_POLICY_FILE)"}
	} else if db = db.profile(write.Profile); db == nil {
		return nil, &tool.Error{Class: tool.ClassConflict, Message: "it was written under the profile " + write.Profile + ", which the policy no longer has"}
	} else if db.address != write.Address {
		return nil, &tool.Error{Class: tool.ClassConflict, Message: "it was written to the database " + write.Address + ", and that name now leads to " + db.address}
	}
	snapshot, err := db.catalog.Get(ctx)
	if err != nil {
		return nil, db.catalogError(err)
	}
	// Filters and claims read the writer's name and attributes. The connection counts as the person's.
	writer := tool.Caller{User: write.User, Attributes: write.Attributes}
	session := db.showingSession(writer, snapshot)
	session.Owner = db.session(person, snapshot).Owner
	return &undoCall{
		db: db, write: write.Steps, session: session,
		// Its own rows are locked, so a race is with later work.
		options: capture.Options{Shown: db.shown(writer, snapshot), Races: capture.MaxRaces},
	}, nil
}

func (u *undoCall) preview(ctx context.Context) (e tool.Effect, err error) {
	done, err := u.perform(ctx, (*pgexec.Pool).Try, u.db.impatient(u.session), func(string) error { return nil })
	if err != nil {
		return e, err
	}
	summary, rows := show.Summary(done.Steps, nil)
	e = tool.Effect{Summary: u.db.within(summary), Target: u.db.address, RowCount: &rows, Sample: show.Sample(done.Steps)}
	var stamped []string
	for _, c := range capture.Changes(done.Steps) {
		table := show.Of(c).Table()
		for _, column := range table.Columns {
			if name := table.Table + "." + column; slices.Contains(done.NotRestored[c.Table], column) && !slices.Contains(stamped, name) {
				stamped = append(stamped, name)
			}
		}
		e.Tables = append(e.Tables, table)
	}
	if stamped != nil {
		e.Warning = "Triggers give " + show.List(stamped) + " a new value, so the old one is not restored."
	}
	return e, nil
}

func (u *undoCall) run(ctx context.Context, scope tool.Scope) (tool.Result, error) {
	done, err := u.perform(ctx, (*pgexec.Pool).Write, u.session, func(transaction string) error {
		return keepFailed(scope.Journal.Keep(ctx, tool.Undo{Transaction: transaction}))
	})
	_, rows := show.Summary(done.Steps, nil)
	return tool.Result{RowsAffected: rows}, err
}

func (u *undoCall) perform(ctx context.Context, transact transactor, session pgexec.Session, finish func(transaction string) error) (done undo.Done, err error) {
	for _, way := range undo.Ways(u.write) {
		err = u.db.pool.Use(func(pool *pgexec.Pool) error {
			span := startSpan(ctx, pool)
			err := transact(pool, ctx, session, func(tx *pgexec.Tx) (err error) {
				if done, err = undo.Run(tx, way, u.options); err != nil {
					return err
				}
				return finish(done.Transaction)
			})
			span.end(err)
			return err
		})
		if !undo.OrderMayMatter(err) {
			break
		}
	}
	if err != nil {
		return undo.Done{}, u.failed(err)
	}
	return done, nil
}

func (u *undoCall) failed(err error) error {
	conflict := &tool.Error{Class: tool.ClassConflict}
	_, unread := errors.AsType[*capture.QueryError](err)
	if c, ok := errors.AsType[*undo.Conflict](err); ok {
		conflict.Message, conflict.Problems = c.Reason, c.Problems
	} else if e, ok := errors.AsType[*pgexec.ServerError](err); ok {
		if u.db.policy.NamesColumns() {
			withhold(e, policy.RiskInTarget)
		}
		// The message may quote a row, so only the person gets it.
		conflict.Message, conflict.Problems = "Postgres refuses to put the rows back", []tool.Problem{problemFrom("", e)}
		conflict.Locked = e.MetLock() || e.SQLState == "40001"
	} else if unread || errors.Is(err, capture.ErrNoCounts) || errors.Is(err, capture.ErrRedefined) || errors.Is(err, pgexec.ErrTooLarge) {
		conflict.Message = "its rows can't be checked, as " + err.Error()
	} else {
		return u.db.failed(err)
	}
	return conflict
}
