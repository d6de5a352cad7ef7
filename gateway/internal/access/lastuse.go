package access

import (
	"context"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
)

const (
	// usePrecision is how far a credential's last use may be behind.
	usePrecision = time.Minute

	saveInterval = time.Second
)

// unsavedUses maps a credential's id to a time of use, so that no request waits for that write.
type unsavedUses struct{ times sync.Map }

func (u *unsavedUses) note(c identity.Credential, now time.Time) {
	if !c.LastUsedAt.Truncate(usePrecision).Equal(now.Truncate(usePrecision)) {
		u.times.Store(c.ID, now)
	}
}

// SaveUses writes the uses that this process has noticed.
func (a *Authority) SaveUses(ctx context.Context) error {
	for id, at := range a.uses.times.Range {
		if err := a.identity.RecordUse(ctx, id.(string), at.(time.Time)); err != nil {
			return err
		}
		a.uses.times.CompareAndDelete(id, at)
	}
	return nil
}
