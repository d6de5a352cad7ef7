package tool

import (
	"context"
	"encoding/json"
)

// A Screener is a Provider whose approvers may be allowed to read less than the
// caller who proposed a write, or made it.
type Screener interface {
	// Screen returns what stands between a person and a write, or nil if they may see
	// all of it. It changes nothing. After an error, they get only the counts.
	Screen(ctx context.Context, viewer Caller, write Screened) (Screen, error)
}

// Screened is the write that a Screen is for.
type Screened struct {
	// Database, Profile and Effect are a plan's. The Effect has its Basis, and no rows.
	Database, Profile string
	Effect            *Effect

	// Images are set in their place for an undo.
	Images []byte
}

// A Screen takes out of a write what one person may not see. It modifies nothing that it is given.
type Screen interface {
	// Effect keeps the Tables in their order. The gateway drops the rows of one that has lost
	// its Columns, and the values of the columns that are Withheld.
	Effect(Effect) Effect

	// Problem gets each of a conflict that has a Table.
	Problem(Problem) Problem

	// Result gets the JSON of an approved write.
	Result(json.RawMessage) json.RawMessage
}

// WithheldValue stands for each value of a column that is Withheld, NULL too.
const WithheldValue = "[withheld]"

// AnyTable is the Table of a Problem that may quote a row of any.
const AnyTable = "*"
