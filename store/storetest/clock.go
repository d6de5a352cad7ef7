package storetest

import (
	"sync/atomic"
	"time"
)

// A Clock moves only when a test advances it. Give its Now to store.Config.
// The zero Clock stands at the start of 2026. It is safe for concurrent use.
type Clock struct {
	elapsed atomic.Int64
}

// Now is the clock's time.
func (c *Clock) Now() time.Time {
	return time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(c.elapsed.Load()))
}

// Advance moves the clock, backwards if d is negative.
func (c *Clock) Advance(d time.Duration) { c.elapsed.Add(int64(d)) }
