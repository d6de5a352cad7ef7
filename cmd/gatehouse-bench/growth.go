package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

const (
	grownTokens      = 400
	sessionsPerToken = 25
)

func (b *bench) growth(ctx context.Context) error {
	fmt.Fprintf(b.out, "%s starts empty, and %s with %d audit rows and %d open sessions.\n",
		sqliteTarget, grownTarget, b.growthRows, grownTokens*sessionsPerToken)
	fill := func(ctx context.Context, s *store.Store) error {
		tokens, err := seedSessions(ctx, s)
		if err != nil {
			return err
		}
		return seedAudit(ctx, s, tokens, b.growthRows)
	}
	for _, setup := range []gatehouseSetup{
		{name: grownTarget, binary: b.gatehouse, fill: fill},
		{name: sqliteTarget, binary: b.gatehouse},
	} {
		if err := b.addGatehouse(ctx, setup); err != nil {
			return fmt.Errorf("start %s: %w", setup.name, err)
		}
	}
	return b.compare(ctx, workloads()[:1])
}

func seedSessions(ctx context.Context, s *store.Store) (tokens []string, err error) {
	identities := identity.New(s)
	err = s.Write(ctx, func(tx *store.Tx) error {
		for i := range grownTokens {
			token, _, err := identities.CreateToken(ctx, tx, benchUser, identity.TokenRequest{
				User: benchUser, Label: fmt.Sprint("agent ", i), Scopes: []string{"sql.write"}, Lifetime: 24 * time.Hour,
			})
			if err != nil {
				return err
			}
			tokens = append(tokens, token.ID)
			var values []any
			for range sessionsPerToken {
				values = append(values, rand.Text(), token.ID, protocol, "gatehouse-bench", "1", s.Now().UnixMicro())
			}
			_, err = tx.Exec(ctx, `INSERT INTO mcp_sessions (id, credential_id, protocol, client_name, client_version, used_at_us)
				VALUES `+store.Placeholders(sessionsPerToken, len(values)/sessionsPerToken), values...)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return tokens, err
}

// seedAudit writes the rows of point selects. They carry another user's name,
// which keeps them out of checkAudit's count.
func seedAudit(ctx context.Context, s *store.Store, tokens []string, rows int) error {
	const batchRows = 9000
	steps := []store.Event{
		{Type: store.Attempted, Payload: json.RawMessage(`{"sql_raw":"` + string(workload{rows: 1}.appendStatement(nil, accounts)) + `"}`)},
		{Type: store.Decided, Payload: json.RawMessage(`{"decision":"ALLOW","statement_type":"SELECT","tables_touched":["public.pgbench_accounts"]}`)},
		{Type: store.Executed, Payload: json.RawMessage(`{"exec_ms":0.281,"overhead_ms":0.649,"rows_returned":1,"rows_affected":0}`)},
	}
	for first := 0; first < rows; first += batchRows {
		err := s.Write(ctx, func(tx *store.Tx) error {
			var call string
			for i := first; i < min(first+batchRows, rows); i++ {
				e := steps[i%len(steps)]
				if e.Type == store.Attempted {
					call = ulid.Make().String()
				}
				e.QueryID, e.User, e.Credential, e.Tool = call, "earlier", tokens[i/len(steps)%len(tokens)], "query"
				e.AgentName, e.AgentVersion, e.Intent = "gatehouse-bench", "1", "Measure speed"
				tx.Audit(&e)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
