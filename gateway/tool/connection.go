package tool

import (
	"context"
	"net/url"
	"time"
)

// A Connector is a Provider whose tools act in other systems as the person who calls. The
// Security page has a Connect button for each such system. A person reads the Message of an *Error.
type Connector interface {
	// Connections lists the systems that a person has connected to, or has the groups for.
	// It asks none of them. Their ids are unique among all providers.
	Connections(ctx context.Context, person Caller) ([]Connection, error)

	// BeginConnect returns the link on which the person signs in, and which leads back to returnURL.
	BeginConnect(ctx context.Context, person Caller, id, returnURL string) (link string, err error)

	// FinishConnect gets the query of returnURL, perhaps on another replica. Anyone can
	// send a person there, so it must check that this person began it.
	FinishConnect(ctx context.Context, person Caller, id string, answer url.Values) error

	// Disconnect drops the person's tokens. revoked says that the system has ended them too.
	Disconnect(ctx context.Context, person Caller, id string) (revoked bool, err error)
}

// ConnectPath is the page, below Call.BaseURL, on which a person connects.
const ConnectPath = "/security/servers"

// A Connection is one person's standing with one system.
type Connection struct {
	ID, Name, Host string

	// Since is zero until they connect.
	Since time.Time

	// Ended says that the system has ended the sign-in, so they have to connect again.
	Ended bool

	// AwaitsReview says that an administrator has yet to accept the system's tools.
	AwaitsReview bool
}

type installerKey struct{}

// WithInstaller names the person who installs or upgrades a module in the console, so that
// the module's host can ask a system through that person's own connection.
func WithInstaller(ctx context.Context, user string) context.Context {
	return context.WithValue(ctx, installerKey{}, user)
}

// InstallerOf is empty unless WithInstaller has named one.
func InstallerOf(ctx context.Context) string {
	user, _ := ctx.Value(installerKey{}).(string)
	return user
}
