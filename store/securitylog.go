package store

import "context"

// The type is a literal, as neither engine picks a partial index for a parameter.
const securityEventsOfUser = `WHERE event_type = 'SECURITY' AND user_name = $1 AND seq <= $2 ORDER BY seq DESC LIMIT $3`

// SecurityEvents returns up to limit of a user's SECURITY rows, newest first.
func (s *Store) SecurityEvents(ctx context.Context, user string, limit int) ([]*Event, error) {
	return s.readSealed(ctx, func(through int64) ([]*Event, error) {
		return Collect(ctx, s, scanEvent, s.selectEvents()+securityEventsOfUser, user, through, max(limit, 0))
	})
}

// auditSecurity commits a SECURITY row that concerns no user.
func (s *Store) auditSecurity(ctx context.Context, note map[string]string) error {
	return s.Write(ctx, func(tx *Tx) error {
		tx.Audit(NewEvent(Security, "", note))
		return nil
	})
}
