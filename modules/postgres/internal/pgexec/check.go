package pgexec

import (
	"context"
	"errors"
	"hash/crc32"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"
)

// ErrStale is a statement whose Check failed. Nothing was changed, and its
// result or error is withheld.
var ErrStale = errors.New("the database's definitions have changed")

// preparedChecks is how many plans a backend of our own keeps.
const preparedChecks = 128

// A Check is a condition on the system catalogs. It is tested after a
// statement, whose locks keep what it used from changing back.
type Check struct {
	// Condition is SQL of our own. If it is empty, nothing is checked.
	Condition string
	Params    [][]byte

	// Early has a write test it beforehand instead, after Lock if that is set.
	Early bool
	Lock  string
}

func (k Check) sql() string { return "SELECT WHERE " + k.Condition }

// An outcome is what came back for a Check.
type outcome struct {
	index          int // in its exchange
	answered, held bool
}

// queueCheck adds the session's check to the next exchange. Planning it costs
// more than a point query does, so a backend of our own keeps the plan.
func (c *conn) queueCheck() {
	k := c.session.Check
	if k.Condition == "" {
		c.outcome = &outcome{index: -1, answered: true, held: true}
		return
	}
	c.outcome, c.preparing = &outcome{index: c.queued}, nil
	if c.placement != inSession {
		c.queue(k.sql(), k.Params...)
		return
	}
	slot := crc32.ChecksumIEEE([]byte(k.Condition)) % preparedChecks
	name := "gatehouse_" + strconv.Itoa(int(slot))
	if c.prepared[slot] != k.Condition {
		c.send(&pgproto3.Close{ObjectType: 'S', Name: name})
		c.send(&pgproto3.Parse{Name: name, Query: k.sql()})
	}
	// After an error the server may or may not have the statement.
	c.prepared[slot], c.preparing = "", &c.prepared[slot]
	c.send(&pgproto3.Bind{PreparedStatement: name, Parameters: k.Params})
	c.send(&pgproto3.Execute{})
	c.queued++
}

// completed is told of each statement of an exchange that ends well.
func (c *conn) completed(index int, tag []byte) {
	if o := c.outcome; o != nil && !o.answered && o.index == index {
		o.answered, o.held = true, string(tag) == "SELECT 1\x00"
		if c.preparing != nil {
			*c.preparing = c.session.Check.Condition
		}
	}
}

// check tests the session's check by itself.
func (c *conn) check() error {
	if c.session.Check.Condition == "" {
		return nil
	}
	if err := c.readWith(nil, c.queueCheck); err != nil {
		return err
	}
	if !c.outcome.held {
		return ErrStale
	}
	return nil
}

// Check tests the session's Check, and runs nothing else.
func (p *Pool) Check(ctx context.Context, s Session) error {
	if s.Check.Condition == "" {
		return nil
	}
	return p.use(ctx, s, (*conn).check)
}

// vetted lets an error of Postgres out only if the check holds. The error ended
// its transaction before the check could run, and may quote any value.
func (p *Pool) vetted(ctx context.Context, s Session, err error) error {
	if _, fromServer := errors.AsType[*ServerError](err); fromServer {
		if checkErr := p.Check(ctx, s); checkErr != nil {
			return checkErr
		}
	}
	return err
}

// checkEarly is for a write that will itself change what the check looks at.
func (c *conn) checkEarly() error {
	if lock := c.session.Check.Lock; lock != "" {
		c.queue(lock)
	}
	err := c.check()
	c.session.Check = Check{}
	return err
}
