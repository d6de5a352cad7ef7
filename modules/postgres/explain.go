package postgres

import (
	"cmp"
	"context"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// explain fits Postgres's error to the text that the agent sent, and to what it may learn.
func (db *database) explain(ctx context.Context, c tool.Caller, d decision, e *pgexec.ServerError) {
	v := d.Verdict
	// A schema change resolves its names only as it runs.
	if e.Position = v.Position(e.Position); !e.Parsing && !v.ChangesSchema {
		e.Position = 0
	}
	if v.Filtered && v.Writes && e.SQLState == "42704" && policy.IsOutsideFilter(e.Message) {
		// This is the SQLSTATE of row security.
		e.SQLState, e.Message = "42501", "a row that it writes, or that its ON CONFLICT meets, is outside the row filter"
		e.Hint = "Nothing was changed. describe_table shows the row_filter that every such row must pass."
		return
	}
	blame, own := db.blameFilter(ctx, c, d, e), e.Hint
	withhold(e, v.ErrorRisk)
	// Postgres guesses at a column without regard to rights.
	guessed := !e.Raised && e.Hint == own
	switch {
	case blame != "":
		e.Hint, e.Position = blame, 0
	case e.SQLState == "42P01" && e.Parsing:
		e.Hint = cmp.Or(db.suggestTables(ctx, c, d), e.Hint)
	case e.SQLState == "42703" && guessed && e.Depth == 0:
		e.Hint = db.suggestColumns(ctx, c, d, e)
	case e.SQLState == "42703" && guessed:
		// It is about the tables of a function or a trigger, which may be denied.
		e.Hint = ""
	case e.SQLState != "42501" || e.Hint != "":
	case v.Masked:
		e.Hint = "To compute masks, the database role needs SELECT on all columns of a masked table, " +
			"and on the tables beneath a view of it. Ask a database administrator, or leave out the masked columns."
	case v.Filtered:
		e.Hint = "To apply a row filter, the database role needs SELECT on all columns of its table, on the tables that it reads, " +
			"and on those beneath a view. Ask a database administrator."
	}
}
