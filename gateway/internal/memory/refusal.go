package memory

import (
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A Limit is one that can be in a request's way. It labels the metrics.
type Limit string

// The limits.
const (
	Credential Limit = "credential"
	Gateway    Limit = "gateway"
	Request    Limit = "request"
)

// ClassTooLarge is the class of a refusal that trying again won't mend.
const ClassTooLarge = "too_large"

// A Refusal is memory that was not given.
type Refusal struct {
	Limit        Limit
	requestLimit int
}

func (r *Refusal) Error() string {
	switch r.Limit {
	case Request:
		return fmt.Sprintf("this request would take more than %d MiB of the gateway's memory, so it was stopped, and nothing was changed: "+
			"ask for fewer rows, or send less, at a time", r.requestLimit>>20)
	case Credential:
		return "your other requests are using your share of the gateway's memory, so this one was stopped, and nothing was changed: " +
			"try again when they have ended, and send fewer large ones at once"
	default:
		return "large requests are using the gateway's memory, so this one was stopped, and nothing was changed: try again shortly"
	}
}

// Unwrap makes it an error that a provider can pass on.
func (r *Refusal) Unwrap() error {
	if r.Limit == Request {
		return &tool.Error{Class: ClassTooLarge, Message: r.Error()}
	}
	return &tool.Error{Class: tool.ClassUnavailable, Message: r.Error()}
}
