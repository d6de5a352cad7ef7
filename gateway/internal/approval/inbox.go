package approval

import (
	"context"
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

const (
	isOwn = `c.user_name = $2`

	// A plan that has lapsed, and is not yet written down, did so a moment ago.
	endedAt = `CASE p.ended_at WHEN 0 THEN $1 ELSE p.ended_at END`
)

// Open lists the newest open plans that are VisibleTo a person.
func (s *PlanStore) Open(ctx context.Context, person tool.Caller, limit int) ([]*Plan, error) {
	decidable, args := listArguments(person, limit)
	return s.list(ctx, s.Store, `WHERE `+isOpen+` AND (`+isOwn+` OR `+decidable+`) ORDER BY p.id DESC LIMIT $3`, args...)
}

// Ended lists the plans that are VisibleTo a person and have ended, the last to end first.
func (s *PlanStore) Ended(ctx context.Context, person tool.Caller, limit int) ([]*Plan, error) {
	decidable, args := listArguments(person, limit)
	return s.list(ctx, s.Store, `WHERE NOT (`+isOpen+`) AND (`+isOwn+` OR `+decidable+`) ORDER BY `+endedAt+` DESC, p.id DESC LIMIT $3`, args...)
}

// Awaiting lists the newest plans that a person could approve now. With fourEyes,
// those of their own agents are not among them.
func (s *PlanStore) Awaiting(ctx context.Context, person tool.Caller, fourEyes bool, limit int) ([]*Plan, error) {
	decidable, args := listArguments(person, limit)
	barred := fmt.Sprintf(`%t AND `+isOwn, fourEyes)
	return s.list(ctx, s.Store, `WHERE `+isOpen+` AND p.state = 'waiting' AND `+decidable+` AND NOT (`+barred+`) ORDER BY p.id DESC LIMIT $3`, args...)
}

// listArguments has the person's name for $2 and the limit for $3. The rest are
// for decidable, which is DecidableBy as a condition.
func listArguments(person tool.Caller, limit int) (decidable string, args []any) {
	decidable, args = `FALSE`, []any{person.User, limit}
	for _, group := range person.Groups {
		args = append(args, " "+group+" ")
		decidable += fmt.Sprintf(` OR replace(p.approvers, $%d, '') <> p.approvers`, len(args)+1)
	}
	return `(` + decidable + `)`, args
}
