package pgexec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// ErrTooLarge is a Query whose rows are past its MaxBytes.
var ErrTooLarge = errors.New("the rows are too large")

// A Tx is a transaction. It ends with the function that was given it.
type Tx struct {
	pool *Pool
	conn *conn
	// check is that of the statement that was sent last.
	check Check
	meter txMeter
}

// Write lends work a transaction, and commits it if work returns nil. Nothing in it
// is sent twice. After any error but ErrOutcomeUnknown, nothing changed.
func (p *Pool) Write(ctx context.Context, s Session, work func(*Tx) error) error {
	return p.transact(ctx, s, "BEGIN", work, (*conn).commit, false)
}

// Try is Write with a transaction that is always rolled back. Its rows go into a plan, so
// they stay counted against the caller's memory.
func (p *Pool) Try(ctx context.Context, s Session, work func(*Tx) error) error {
	return p.transact(ctx, s, "BEGIN", work, func(*conn) error { return nil }, true)
}

// Examine lends work a read-only transaction, and then tests the session's Check.
func (p *Pool) Examine(ctx context.Context, s Session, work func(*Tx) error) error {
	return p.transact(ctx, s, beginRead, work, (*conn).check, false)
}

func (p *Pool) transact(ctx context.Context, s Session, begin string, work func(*Tx) error, end func(*conn) error, keepsRows bool) error {
	tx := &Tx{pool: p, check: s.Check, meter: txMeter{ctx: ctx}}
	err := p.use(ctx, s, func(c *conn) error {
		tx.conn = c
		defer c.unqueue()
		c.queueBegin(begin)
		if err := work(tx); err != nil || tx.meter.refusal != nil {
			return cmp.Or(tx.meter.refusal, err)
		}
		if err := tx.begin(); err != nil {
			return err
		}
		return end(c)
	})
	if err != nil || !keepsRows {
		tx.meter.release()
	}
	s.Check = tx.check
	return p.errorIfCurrent(ctx, s, err)
}

// begin sends BEGIN, unless a Query has taken it along. It never travels with a
// write, so that a dead connection is found while a retry is safe.
func (tx *Tx) begin() error {
	if tx.conn.inTransaction {
		return nil
	}
	return tx.conn.exchange(nil)
}

func (c *conn) commit() error {
	c.distrustSession()
	c.queue("COMMIT")
	err := c.exchange(nil)
	e, fromServer := errors.AsType[*ServerError](err)
	if err != nil && c.broken || fromServer && e.leavesOutcomeOpen() {
		return fmt.Errorf("%w: %s", ErrOutcomeUnknown, err.Error())
	}
	return err
}

// Run runs a statement that may write, and tests its check in place of the session's.
func (tx *Tx) Run(st Statement, check Check) (Result, error) {
	c := tx.conn
	if err := tx.begin(); err != nil {
		return Result{}, err
	}
	if c.session.Check, tx.check = check, check; check.Early {
		if err := c.checkEarly(); err != nil {
			return Result{}, err
		}
	}
	params, err := tx.pool.bind(c, st)
	if err != nil {
		return Result{}, err
	}
	r := new(reply)
	st.grow = tx.meter.grow
	r.reset(st, false)
	c.queueInto(r, st.SQL, params...)
	c.queueCheck()
	if err := cmp.Or(c.exchange(r), tx.meter.failure()); err != nil {
		return Result{}, err
	}
	if !c.outcome.held {
		return Result{}, ErrStale
	}
	types, err := tx.pool.types.resolve(c, r.types)
	if err != nil {
		return Result{}, err
	}
	result, err := encodeResult(r, types, st, nil)
	result.Affected, result.Leading = r.tag.RowsAffected(), r.leading
	return result, err
}

// Describe has Postgres check the names and types in a statement, and runs nothing.
// It returns how many parameters the statement takes.
func (tx *Tx) Describe(sql string) (params int, err error) {
	if err := tx.begin(); err != nil {
		return 0, err
	}
	types, err := tx.conn.paramTypes(sql)
	return len(types), err
}

func (c *conn) paramTypes(sql string) ([]uint32, error) {
	var r reply
	err := c.readWith(&r, func() { c.queueDescription(&r, sql) })
	return r.paramTypes, err
}

// A Query is SQL of our own.
type Query struct {
	SQL    string
	Params []string
	// KeepPlan is for a text that many calls share.
	KeepPlan bool
	// MaxBytes bounds its rows. The default suits a query on the system catalogs.
	MaxBytes int
}

// Queue has a query go with the next round trip, which gives its error too.
func (tx *Tx) Queue(q Query) { tx.conn.queueOwn(new(reply), q) }

// Set queues a setting for the rest of the transaction.
func (tx *Tx) Set(local Local) { tx.conn.queueLocal(local) }

// Flush sends what is queued.
func (tx *Tx) Flush() error { return tx.conn.exchange(nil) }

// Rows runs a query, and returns the text of its values. A NULL is empty.
func (tx *Tx) Rows(q Query) (rows [][]string, err error) {
	err = tx.Each(q, func(values [][]byte) {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
	})
	return rows, err
}

// Each runs a query, and lends visit each row as it arrives.
func (tx *Tx) Each(q Query, visit func(values [][]byte)) error {
	r := reply{maxBytes: cmp.Or(q.MaxBytes, maxCatalogBytes), visit: visit, grow: tx.meter.grow}
	tx.conn.queueOwn(&r, q)
	if err := cmp.Or(tx.conn.exchange(&r), tx.meter.failure()); err != nil || r.skipped == 0 {
		return err
	}
	return ErrTooLarge
}

func (c *conn) queueOwn(r *reply, q Query) {
	params := make([][]byte, len(q.Params))
	for i, param := range q.Params {
		params[i] = append([]byte{}, param...)
	}
	if q.KeepPlan {
		c.queueParsed(r, c.parseKept(q.SQL), params)
	} else {
		c.queueInto(r, q.SQL, params...)
	}
}
