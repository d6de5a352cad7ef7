package pdf

import (
	"context"
	"errors"
	"time"
)

const (
	maxRenders = 2
	maxWait    = 15 * time.Second
)

// ErrBusy is for a document that did not get its turn.
var ErrBusy = errors.New("too many documents are being made: try again in a moment")

// turns is the process's, as it bounds the process's memory.
var turns = make(chan struct{}, maxRenders)

func takeTurn(ctx context.Context) (release func(), err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxWait, ErrBusy)
	defer cancel()
	select {
	case turns <- struct{}{}:
		return func() { <-turns }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
