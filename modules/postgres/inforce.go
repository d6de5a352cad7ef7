package postgres

import (
	"context"

	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/store"
)

// PolicyAtStart returns the policy that a server would enforce if it started
// now with this file, or with nil for none. It stores nothing.
func PolicyAtStart(ctx context.Context, st *store.Store, file *policy.File, getenv func(string) string) (*policy.File, error) {
	stored, err := readStored(ctx, st)
	if err != nil || stored == nil || file != nil && file.Hash != stored.FileHash {
		return file, err
	}
	return policy.Parse([]byte(stored.Text), getenv)
}
