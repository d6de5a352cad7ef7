package pgexec

import (
	"context"
	"errors"
	"testing"
)

// Postgres ignores a cancel request between statements, so we must not send the next.
func TestAWriteThatIsCancelledBetweenStatementsGoesNoFurther(t *testing.T) {
	p := open(t, newDatabase(t, `CREATE TABLE t (id serial)`))
	for _, c := range []struct{ when, want string }{
		{"before it starts", `[{"started":false,"rows":0}]`},
		{"before it commits", `[{"started":true,"rows":0}]`},
	} {
		t.Run(c.when, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			err := p.Write(ctx, session("a"), func(tx *Tx) error {
				defer cancel()
				if err := tx.Flush(); err != nil {
					return err
				} else if c.when == "before it starts" {
					cancel()
				}
				_, err := tx.Run(statement(`INSERT INTO t DEFAULT VALUES`), Check{})
				return err
			})
			if !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
			equal(t, mustRead(t, p, `SELECT is_called AS started, (SELECT count(*) FROM t) AS rows FROM t_id_seq`), c.want)
		})
	}
}
