package auditlog

import (
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
)

// checkLifetime is the age at which opening the page checks the chain again.
const checkLifetime = 24 * time.Hour

func (p Pages) recentChainCheck(v *page.Visit) (trail.ChainCheck, error) {
	check, err := p.Trail.LastCheck(v.Ctx)
	if err != nil || check.Running || v.Store.Now().Sub(check.At) < checkLifetime {
		return check, err
	}
	p.Trail.VerifyChain(v.Ctx, 50*time.Millisecond)
	return p.Trail.LastCheck(v.Ctx)
}

func (p Pages) verifyChain(v *page.Visit) error {
	p.Trail.VerifyChain(v.Ctx, 3*time.Second)
	return v.Redirect(v.NextPath())
}
