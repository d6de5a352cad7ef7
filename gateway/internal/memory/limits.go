package memory

import (
	"math"
	"runtime/debug"
	"time"
)

// SoftLimit is the Go runtime's memory limit that the default Limits are made for.
const SoftLimit = 288 << 20

// Limits are in bytes.
type Limits struct {
	// Share is for the requests of one owner, but for its lead.
	Share int

	// Shared is for all requests, but for the budget's lead.
	Shared int

	// Request is for any one request, and so for the budget's lead.
	Request int

	// Lanes are open however full Shared is.
	Lanes []Lane

	// Wait is how long one request waits in all.
	Wait time.Duration
}

// A Lane is for the owners that hold at most Each, while they hold at most All together.
// Those that outgrow a narrow one leave it, so they can't fill it.
type Lane struct{ Each, All int }

// Total is the most that requests can reserve together.
func (l Limits) Total() int {
	total := l.Shared + l.Request
	for _, lane := range l.Lanes {
		total += lane.All
	}
	return total
}

// ForCredentials are the limits for callers who have signed in. They grow with a
// runtime memory limit above SoftLimit.
func ForCredentials() Limits {
	scale := 1.0
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		scale = max(1, float64(limit)/SoftLimit)
	}
	mib := func(n float64) int { return int(min(n*scale, 1<<30)) << 20 }
	lanes := []Lane{
		{Each: 512 << 10, All: mib(32)}, // a SQL read at the default max_bytes, or a write
		{Each: 5 << 20, All: mib(24)},   // a read with thousands of masked values, or the longest list of plans
	}
	return Limits{Share: mib(32), Shared: mib(96), Request: mib(256), Lanes: lanes, Wait: 10 * time.Second}
}

// ForStrangers are the limits for sign-in forms, by address. Addresses cost nothing, so
// they have a budget apart from the credentials'.
func ForStrangers() Limits {
	return Limits{Share: 2 << 20, Shared: 8 << 20, Request: 8 << 20, Lanes: []Lane{{Each: 64 << 10, All: 4 << 20}}, Wait: 10 * time.Second}
}
