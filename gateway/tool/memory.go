package tool

import "context"

// Memory is a call's claim on the gateway's memory, which has a budget for each
// credential and in all. A provider reports what it is about to keep, if that can pass
// some hundred kilobytes. The gateway counts the arguments and the result itself, and
// takes everything back when the call ends.
//
// A refusal is an *Error that names the cause. It says that nothing was changed, so it
// must not be returned once something has been.
type Memory interface {
	// Reserve may wait for some seconds, and then refuse. Don't call it while
	// holding what other callers need, such as a connection to the store.
	Reserve(ctx context.Context, bytes int) error

	// TryReserve never waits.
	TryReserve(bytes int) bool

	// Await is Reserve for the answer to a write that has been sent. It waits until ctx ends.
	Await(ctx context.Context, bytes int) error

	// Release gives back early what was reserved, and is no longer kept.
	Release(bytes int)

	// Gather is for a read that learns its size while it holds a connection. read reports
	// what it keeps to grow, which never waits. Once grow is false, read drops what it has
	// and returns. Gather then waits as Reserve does, and calls read again.
	Gather(ctx context.Context, read func(grow func(bytes int) bool) error) error
}

type memoryKey struct{}

// WithMemory is how the gateway, or a test, gives a call its Memory.
func WithMemory(ctx context.Context, m Memory) context.Context {
	return context.WithValue(ctx, memoryKey{}, m)
}

// MemoryOf takes the context of Prepare or of a step. Outside a call, nothing is counted.
func MemoryOf(ctx context.Context) Memory {
	if m, ok := ctx.Value(memoryKey{}).(Memory); ok {
		return m
	}
	return uncounted{}
}

type uncounted struct{}

func (uncounted) Reserve(context.Context, int) error { return nil }
func (uncounted) Release(int)                        {}
func (uncounted) TryReserve(int) bool                { return true }
func (uncounted) Await(context.Context, int) error   { return nil }

func (uncounted) Gather(_ context.Context, read func(func(int) bool) error) error {
	return read(func(int) bool { return true })
}
