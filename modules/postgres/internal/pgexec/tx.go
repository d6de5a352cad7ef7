package pgexec

import (
	"context"

	"github.com/jackc/pgx/v5/pgproto3"
)

// A Guard makes its own reads in a write's transaction. An error from either
// function rolls the write back, and is returned as it is.
type Guard struct {
	// OneSnapshot makes the write see the rows that Before saw. If another
	// transaction changes one of them first, it fails with SQLSTATE 40001.
	OneSnapshot bool

	// Before and After may be nil.
	Before func(*Tx) error
	After  func(tx *Tx, affected int64) error
}

// A Tx is an open transaction. It ends with the function that was given it.
type Tx struct {
	pool *Pool
	conn *conn
}

// Examine lends work a read-only transaction.
func (p *Pool) Examine(ctx context.Context, s Session, work func(*Tx) error) error {
	err := p.use(ctx, s, func(c *conn) error {
		c.queueBegin(beginRead)
		if err := c.exchange(nil); err != nil {
			return err
		}
		if err := work(&Tx{p, c}); err != nil {
			return err
		}
		return c.check()
	})
	return p.errorIfCurrent(ctx, s, err)
}

// Params are a statement's parameters, with the types that it gives them. So
// another statement can take them, even if it uses only some.
type Params struct {
	values [][]byte
	types  []uint32
}

// Expected is how many the statement takes.
func (p Params) Expected() int { return len(p.types) }

// Texts makes parameters whose types are left to the statement.
func Texts(texts ...string) (p Params) {
	for _, text := range texts {
		p.values = append(p.values, []byte(text))
	}
	return p
}

// Params has Postgres check the names and types in a statement, and runs nothing.
func (tx *Tx) Params(st Statement) (p Params, err error) {
	if p.types, err = tx.conn.paramTypes(st.SQL); err == nil {
		p.values, err = tx.pool.bind(tx.conn, st)
	}
	return p, err
}

// Value runs a read, and returns the text of its first value, or nil.
func (tx *Tx) Value(sql string, params Params) (value []byte, err error) {
	const maxValueBytes = 16 << 20
	c := tx.conn
	r := reply{maxRows: 1, maxBytes: maxValueBytes}
	c.queueTyped(&r, sql, params.types, params.values)
	if err := c.exchange(&r); err != nil {
		return nil, err
	}
	err = r.each(func(values [][]byte) bool {
		value = values[0]
		return false
	})
	return value, err
}

func (c *conn) paramTypes(sql string) ([]uint32, error) {
	var r reply
	err := c.readWith(&r, func() {
		r.index = c.queued
		c.send(&pgproto3.Parse{Query: sql})
		c.send(&pgproto3.Describe{ObjectType: 'S'})
	})
	return r.paramTypes, err
}
