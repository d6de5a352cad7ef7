package pgexec

import (
	"context"
	"errors"
	"testing"
)

// Postgres ignores a cancel request between statements, so we must not send the next.
func TestAWriteThatIsCancelledBetweenStatementsGoesNoFurther(t *testing.T) {
	p := open(t, newDatabase(t, `CREATE TABLE t (id serial)`))
	for _, c := range []struct {
		name  string
		guard func(cancel func()) Guard
		want  string
	}{
		{"before it starts", func(cancel func()) Guard {
			return Guard{Before: func(*Tx) error { cancel(); return nil }}
		}, `[{"started":false,"rows":0}]`},
		{"before it commits", func(cancel func()) Guard {
			return Guard{After: func(*Tx, int64) error { cancel(); return nil }}
		}, `[{"started":true,"rows":0}]`},
	} {
		t.Run(c.name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			st := statement(`INSERT INTO t DEFAULT VALUES`)
			st.Guard = c.guard(cancel)
			if _, err := p.Write(ctx, session("a"), st); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
			equal(t, mustRead(t, p, `SELECT is_called AS started, (SELECT count(*) FROM t) AS rows FROM t_id_seq`), c.want)
		})
	}
}
