package child

import (
	"syscall"
	"time"
)

// pollInterval is needed as only a parent can wait for a process.
const pollInterval = 10 * time.Millisecond

// A group is the id of a process group. The system gives it to no other while a member is left.
type group int

// end sends a signal, and reports whether the group was gone within the grace.
func (g group) end(signal syscall.Signal, leaderExited <-chan struct{}) bool {
	_ = syscall.Kill(-int(g), signal) // isGone finds out
	deadline := time.After(grace)
	select {
	case <-leaderExited:
	case <-deadline:
		return false
	}
	for !g.isGone() {
		select {
		case <-time.After(pollInterval):
		case <-deadline:
			return false
		}
	}
	return true
}

// isGone first reaps the orphans that fall to a gateway which is process 1 of a
// container. It would take the leader's status too, so call it after the leader's Wait.
func (g group) isGone() bool {
	for {
		if pid, _ := syscall.Wait4(-int(g), nil, syscall.WNOHANG, nil); pid <= 0 {
			return syscall.Kill(-int(g), 0) != nil
		}
	}
}
