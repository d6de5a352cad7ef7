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

	// An owner that holds at most Small gets it from Reserved, however full Shared is.
	Small, Reserved int

	// Wait is how long one request waits in all.
	Wait time.Duration
}

// Total is the most that requests can reserve together.
func (l Limits) Total() int { return l.Shared + l.Request + l.Reserved }

// ForCredentials are the limits for callers who have signed in. They grow with a
// runtime memory limit above SoftLimit.
func ForCredentials() Limits {
	scale := 1.0
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		scale = max(1, float64(limit)/SoftLimit)
	}
	mib := func(n float64) int { return int(min(n*scale, 1<<30)) << 20 }
	return Limits{Share: mib(32), Shared: mib(96), Request: mib(256), Small: 256 << 10, Reserved: mib(32), Wait: 10 * time.Second}
}

// ForStrangers are the limits for sign-in forms, by address. Addresses cost nothing, so
// they have a budget apart from the credentials'.
func ForStrangers() Limits {
	return Limits{Share: 2 << 20, Shared: 8 << 20, Request: 8 << 20, Small: 64 << 10, Reserved: 4 << 20, Wait: 10 * time.Second}
}
