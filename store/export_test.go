package store

import "context"

// DeleteOvertaken is one step of DeleteEvents, with overtake run between its
// look at the chain's base and its look at the rows.
func (s *Store) DeleteOvertaken(ctx context.Context, cursor string, overtake func()) (int64, error) {
	base, head, err := s.chainEnds(ctx)
	if err != nil {
		return 0, err
	}
	overtake()
	return s.deleteStep(ctx, deletionStep{base: base, cursor: cursor, last: head.Seq, rows: stepRows})
}

// ErrBaseMoved makes DeleteEvents look again.
var ErrBaseMoved = errBaseMoved

// ActAsFormat20 has the store append as that format's binary does.
func (s *Store) ActAsFormat20() { s.lacksChanges = true }
