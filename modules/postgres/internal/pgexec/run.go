package pgexec

import (
	"cmp"
	"context"
	"slices"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgjson"
)

// beginRead overrides the server's isolation level for the sake of a Check. One
// statement sees one moment at any level.
const beginRead = "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY"

const maxCatalogBytes = 256 << 20

// A Statement is one statement of an agent.
type Statement struct {
	SQL string

	// Params are decoded JSON values, for $1 and so on.
	Params []any

	// MaxRows and MaxBytes cap Result.Rows.
	MaxRows, MaxBytes int

	// KeepPlan is for a read that has the same best plan for all parameters.
	KeepPlan bool

	// LeadsWithOwn says that the first result column is ours, not the agent's. It goes to
	// Result.Leading, from the rows past the caps too.
	LeadsWithOwn bool

	// AsArrays has each row given as an array, in the order of the columns.
	AsArrays bool

	// Unseal, if set, gets each value of the result.
	Unseal Unsealer

	// grow is that of its reply.
	grow func(bytes int) bool
}

// An Unsealer returns nil for a value that is shown as it is. Of any other, it returns the text
// to show in its place, and what that hides, if it knows.
type Unsealer func(value []byte) (shown []byte, hidden *string)

// reset leaves room on the wire for white space and quoting that the JSON
// won't have. The cap itself is applied to the JSON.
func (r *reply) reset(st Statement, abandonable bool) {
	*r = reply{
		maxRows: st.MaxRows, maxBytes: 2 * st.MaxBytes, abandonable: abandonable, leadsWithOwn: st.LeadsWithOwn, grow: st.grow,
		data: r.data[:0], ends: r.ends[:0],
	}
	if st.Unseal != nil {
		// A short value is five times as long as what is shown for it.
		r.maxBytes = 8 * st.MaxBytes
	}
}

func (p *Pool) read(ctx context.Context, s Session, st Statement) (Result, error) {
	r := p.replies.Get().(*reply)
	defer p.replies.Put(r)
	var checked outcome
	err := p.use(ctx, s, func(c *conn) error {
		params, err := p.bind(c, st)
		if err != nil {
			return err
		}
		if err = c.readStatement(r, st, params); st.KeepPlan && outlivedPlan(err) {
			c.rollBack()
			err = c.readStatement(r, st, params)
		}
		if err == nil {
			checked = *c.outcome
		}
		return err
	})
	switch {
	case err != nil:
		err = p.errorIfCurrent(ctx, s, err)
	case !checked.answered:
		// The read was abandoned.
		err = p.Check(ctx, s)
	case !checked.held:
		err = ErrStale
	}
	// A read may end before a cancel request reaches it.
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return Result{}, err
	}
	types := p.types.cached(r.types)
	if types == nil {
		err := p.use(ctx, s, func(c *conn) (err error) {
			types, err = p.types.resolve(c, r.types)
			return err
		})
		if err != nil {
			return Result{}, err
		}
	}
	return encodeResult(r, types, st, &p.encodedRows)
}

func (c *conn) readStatement(r *reply, st Statement, params [][]byte) error {
	r.reset(st, true)
	var spared bool
	readWith := c.readWith
	if st.KeepPlan && c.placement == inSession && !c.inTransaction {
		readWith = c.readAllKept
	}
	err := readWith(r, func() {
		if st.KeepPlan {
			c.queueParsed(r, c.parseKept(st.SQL), params)
			spared = c.queueWatchedCheck()
		} else {
			c.queueInto(r, st.SQL, params...)
			c.queueCheck()
		}
	})
	if err == nil && spared && c.outcome.answered && !c.outcome.held {
		// That may have been no more than an ANALYZE. The plans are forgotten, so the test now runs.
		return c.readStatement(r, st, params)
	}
	return err
}

// rollBack leaves the connection broken or in its transaction if it fails.
func (c *conn) rollBack() {
	c.queue("ROLLBACK")
	_ = c.exchange(nil)
}

// read runs one of our own or an agent's reads, in the open transaction if
// there is one.
func (c *conn) read(r *reply, sql string, params ...[]byte) error {
	return c.readWith(r, func() { c.queueInto(r, sql, params...) })
}

func (c *conn) readWith(r *reply, queue func()) error {
	if c.inTransaction {
		queue()
		return c.exchange(r)
	}
	c.queueBegin(beginRead)
	queue()
	c.queue("ROLLBACK")
	if c.placement == inSession || len(c.out) <= maxQueuedBytes {
		return c.exchange(r)
	}
	// This read could not be withdrawn from a pooler's queue, so BEGIN waits there alone.
	c.unqueue()
	c.queueBegin(beginRead)
	if err := c.exchange(nil); err != nil {
		return err
	}
	queue()
	c.queue("ROLLBACK")
	return c.exchange(r)
}

// bind spells the parameters. A list may mean an array or JSON, so for one it
// asks Postgres what the statement expects.
func (p *Pool) bind(c *conn, st Statement) ([][]byte, error) {
	types := make([]*pgjson.Type, len(st.Params))
	if slices.ContainsFunc(st.Params, func(v any) bool { _, isList := v.([]any); return isList }) {
		oids, err := c.paramTypes(st.SQL)
		if err != nil {
			return nil, err
		}
		expected, err := p.types.resolve(c, oids)
		if err != nil {
			return nil, err
		}
		copy(types, expected)
	}
	params := make([][]byte, len(st.Params))
	for i, value := range st.Params {
		var err error
		if params[i], err = pgjson.Param(value, types[i]); err != nil {
			return nil, err
		}
	}
	return params, nil
}

// Inspect runs a query of our own on the system catalogs, without the caps of
// a policy, and returns the text of its first column.
func (p *Pool) Inspect(ctx context.Context, s Session, sql string, params ...any) ([][]byte, error) {
	var rows [][]byte
	err := p.use(ctx, s, func(c *conn) error {
		bound, err := p.bind(c, Statement{SQL: sql, Params: params})
		if err == nil {
			rows, err = c.inspect(sql, bound...)
		}
		return err
	})
	return rows, err
}

func (c *conn) inspect(sql string, params ...[]byte) ([][]byte, error) {
	r := reply{maxBytes: maxCatalogBytes}
	if err := c.read(&r, sql, params...); err != nil {
		return nil, err
	}
	if r.skipped > 0 {
		return nil, errProtocol
	}
	rows := make([][]byte, 0, len(r.ends))
	err := r.each(func(values [][]byte) bool {
		rows = append(rows, values[0])
		return true
	})
	return rows, err
}
