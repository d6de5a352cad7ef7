package access

import (
	"context"
	"sync"
	"time"
)

// retryInterval spaces the attempts to get back a provider that is left out.
const retryInterval = time.Second

// Run cancels the calls of credentials that have ended, saves the last uses, and
// asks again for the tools of providers that are left out, until ctx ends. None
// of these holds up another.
func (a *Authority) Run(ctx context.Context) {
	every := func(interval time.Duration, work func(context.Context)) {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				work(ctx)
			}
		}
	}
	var running sync.WaitGroup
	running.Go(func() { every(retryInterval, a.retryCatalog) })
	running.Go(func() { every(saveInterval, func(ctx context.Context) { _ = a.SaveUses(ctx) }) }) // a failure is tried again
	every(watchInterval, a.cancelEnded)
	running.Wait()
}

func (a *Authority) retryCatalog(ctx context.Context) {
	inUse := a.epoch.Load().catalog.Load()
	if inUse == nil || inUse.Complete() {
		return
	}
	if c, err := a.loader.Retry(ctx); err == nil && c != inUse {
		a.Forget()
	}
}
