package postgres

import (
	"fmt"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const accounts = `CREATE TABLE accounts AS SELECT id, 0 AS balance, repeat('x', 84) AS filler FROM generate_series(1, 100000) id;
	ALTER TABLE accounts ADD PRIMARY KEY (id); ANALYZE accounts`

// BenchmarkWrite leaves out the gateway and its store.
func BenchmarkWrite(b *testing.B) {
	url := execute(b, storetest.Database(b), accounts)
	for name, more := range map[string]string{"plain": "", "undo": keepUndo} {
		p := start(b, newStore(b), Config{URL: url, PolicyFile: policyFile(b, stockPolicy+more)})
		query := find(b, p, writer(), "query")
		b.Run(name, func(b *testing.B) {
			for id := 1; b.Loop(); id = id%100000 + 1 {
				args := map[string]any{"intent": "test", "sql": fmt.Sprint("UPDATE accounts SET balance = balance + 1 WHERE id = ", id)}
				step, err := query.Prepare(b.Context(), tool.Call{Caller: writer(), Args: args})
				if err != nil {
					b.Fatal(err)
				}
				runUnheld(b, step)
			}
		})
	}
}

func BenchmarkTrial(b *testing.B) {
	p := start(b, newStore(b), Config{URL: execute(b, storetest.Database(b), accounts), PolicyFile: policyFile(b, stockPolicy+keepUndo)})
	step := prepareStep(b, p, "UPDATE accounts SET balance = balance + 1 WHERE id <= 10000")
	b.ReportAllocs()
	for b.Loop() {
		if effect, err := step.Preview(b.Context()); err != nil || *effect.RowCount != 10000 {
			b.Fatal(effect.Summary, err)
		}
	}
}
