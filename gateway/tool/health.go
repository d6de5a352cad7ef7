package tool

import "context"

// A HealthChecker is a Provider whose modules depend on other systems. The Modules page shows how each is.
type HealthChecker interface {
	// Health asks the systems, and changes nothing. It returns by the time that ctx ends.
	Health(ctx context.Context) ([]Health, error)
}

// Health is how the system behind one module is.
type Health struct {
	Module string
	State  HealthState

	// Message is a clause, and Remedy a sentence. Only operators and administrators read them.
	Message, Remedy string
}

// HealthState says whether calls work.
type HealthState string

// The states. The calls of a Degraded module work only in part.
const (
	Healthy  HealthState = "healthy"
	Degraded HealthState = "degraded"
	Down     HealthState = "down"
)
