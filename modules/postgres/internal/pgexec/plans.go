package pgexec

import (
	"errors"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"
)

// keptPlans is how many statements a backend of our own keeps planned.
const keptPlans = 128

// parseKept returns the name under which the next exchange can bind sql.
// Planning costs Postgres more than reading a row by its key does.
func (c *conn) parseKept(sql string) (name string) {
	if c.placement != inSession {
		c.send((&pgproto3.Parse{Query: sql}).Encode(c.out))
		return ""
	}
	if name, kept := c.plans[sql]; kept {
		return name
	} else if c.plans == nil || len(c.plans) == keptPlans {
		c.plans = map[string]string{}
	}
	name = "gatehouse_" + strconv.Itoa(len(c.plans))
	c.send((&pgproto3.Close{ObjectType: 'S', Name: name}).Encode(c.out))
	c.send((&pgproto3.Parse{Name: name, Query: sql}).Encode(c.out))
	c.plans[sql] = name
	return name
}

// queueKept adds a statement whose rows nobody reads to the next exchange.
func (c *conn) queueKept(sql string, params [][]byte) {
	c.send((&pgproto3.Bind{PreparedStatement: c.parseKept(sql), Parameters: params}).Encode(c.out))
	c.send((&pgproto3.Execute{}).Encode(c.out))
	c.queued++
}

// readAllKept is readWith, but keeps BEGIN and ROLLBACK parsed too. Its caller tries
// again after outlivedPlan.
func (c *conn) readAllKept(r *reply, queue func()) error {
	c.queueKept(beginRead, nil)
	c.queueSettings()
	queue()
	c.queueKept("ROLLBACK", nil)
	return c.exchange(r)
}

// forgetPlans follows any error, which may have skipped a Parse.
func (c *conn) forgetPlans() { clear(c.plans) }

// outlivedPlan reports whether a kept statement may have failed only for having been
// kept. It may have been deallocated, and the types of its results and parameters
// are those that its table had.
func outlivedPlan(err error) bool {
	e, ok := errors.AsType[*ServerError](err)
	return ok && slices.Contains([]string{"0A", "22", "26", "42"}, e.Class())
}
