package registry

import (
	"context"
	"errors"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/arguments"
	"github.com/gatehouse/gatehouse/store"
)

// A RefusedError is a change that can't be made as asked, for a reason that a
// person may read. Any other error of a Registry is a fault, or ErrPlanChanged.
type RefusedError struct{ reason error }

func (e *RefusedError) Error() string { return e.reason.Error() }

func (e *RefusedError) Unwrap() error { return e.reason }

// A damagedError is an installed manifest that can no longer be read.
type damagedError struct{ error }

// refused marks the verdict of a draft or a host. What the store or the context
// caused stays a fault.
func refused(err error) error {
	faults := []error{
		store.ErrUnavailable, store.ErrFault, store.ErrNotFound, store.ErrDuplicate, store.ErrReferenced, context.Canceled, context.DeadlineExceeded,
	}
	_, damaged := errors.AsType[damagedError](err)
	if err == nil || damaged || slices.ContainsFunc(faults, func(fault error) bool { return errors.Is(err, fault) }) {
		return err
	}
	return &RefusedError{err}
}

// CheckSchema says why the gateway would leave out a tool with this input, so
// that a Host can refuse the module instead.
func CheckSchema(input []byte) error {
	_, err := arguments.Compile(input)
	return err
}
