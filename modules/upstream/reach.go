package upstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/connection"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/signin"
	"github.com/gatehouse/gatehouse/store"
)

const (
	commandsSetting = "GATEHOUSE_UPSTREAM_COMMANDS"

	// firstStart has room for a command such as npx, which fetches its package first.
	firstStart = 2 * time.Minute

	// maxSaid bounds what an operator is shown of a server's words. A program's last ones tell why it ended.
	maxSaid = 2000
)

// A reach is the way to a module's server. One of its two fields is set.
type reach struct {
	// shared serves all callers, with the manifest's credentials.
	shared remote.Server

	// people serves each person with their own.
	people *connection.Sessions
}

// newReach does no I/O. It fails if this process lacks a variable, or may run no command.
func newReach(m *manifest.Manifest, s *store.Store, getenv func(string) string, log *slog.Logger, refreshing *sync.WaitGroup) (reach, error) {
	u, log := m.Upstream, log.With("module", m.Module.ID)
	if u.Command != nil {
		if allowed, _ := strconv.ParseBool(getenv(commandsSetting)); !allowed {
			checker := m.Checker()
			checker.Add("upstream.command", "`command` runs a program on this host, with the gateway's own rights, so it needs %s=true", commandsSetting)
			return reach{}, checker.Err()
		}
		env, secrets, err := m.Environment(getenv)
		if err != nil {
			return reach{}, err
		}
		return reach{shared: remote.NewProgram(u.Command, env, secrets, log)}, nil
	}
	headers, secrets, err := m.Headers(getenv)
	if err != nil {
		return reach{}, err
	}
	if !u.SignsIn() {
		return reach{shared: remote.NewEndpoint(u.URL, headers, secrets)}, nil
	}
	clientSecret, err := m.ClientSecret(getenv)
	if err != nil {
		return reach{}, err
	}
	secrets = append(secrets, clientSecret)
	return reach{people: &connection.Sessions{
		Table: connection.Table{Store: s, Module: m.Module.ID, URL: u.URL, Client: signin.New(signin.Config{
			URL: u.URL, ClientID: u.OAuth.ClientID, ClientSecret: clientSecret, Issuer: u.OAuth.Issuer, Scopes: u.OAuth.Scopes, Hosts: u.OAuth.Hosts,
		})},
		NewEndpoint: func() *remote.Endpoint { return remote.NewEndpoint(u.URL, headers, secrets) },
		Log:         log, Refreshing: refreshing,
	}}, nil
}

func (r reach) retire() {
	if r.shared != nil {
		r.shared.Retire()
	} else if r.people != nil {
		r.people.Retire()
	}
}

func (r reach) close() {
	if r.shared != nil {
		r.shared.Close()
	} else if r.people != nil {
		r.people.Close()
	}
}

// listTimeout bounds a listing that may be the first.
func listTimeout(m *manifest.Manifest) time.Duration {
	if m.Upstream.Command != nil {
		return max(m.Timeout, firstStart)
	}
	return m.Timeout
}

// list returns the tools that a server offers at this moment. Its error is a clause.
func list(ctx context.Context, server remote.Server) (map[string]remote.Definition, error) {
	session, offered, err := server.Open(ctx)
	if err != nil {
		return nil, fmt.Errorf("the server %w", err)
	}
	session.Release()
	return offered, nil
}

// listWith lists the tools in a session of its own, for a grant that is not stored.
func (r reach) listWith(ctx context.Context, grant signin.Grant) (map[string]remote.Definition, error) {
	endpoint := r.people.NewEndpoint()
	defer endpoint.Close()
	endpoint.UseToken(grant.AccessToken, grant.Secrets())
	return list(ctx, endpoint)
}

// knock asks without a token. A few servers list tools to anyone. The others answer
// with a challenge, which says where to sign in.
func (r reach) knock(ctx context.Context) (offered map[string]remote.Definition, challenge string, err error) {
	endpoint := r.people.NewEndpoint()
	defer endpoint.Close()
	offered, err = list(ctx, endpoint)
	if failure := refusalOf(err); failure != nil {
		return nil, failure.Challenge, nil
	}
	return offered, "", err
}

// refusalOf is nil unless a server has refused the credentials that it got, or the lack of any.
func refusalOf(err error) *remote.Failure {
	if f, ok := errors.AsType[*remote.Failure](err); ok && (f.Status == http.StatusUnauthorized || f.Status == http.StatusForbidden) {
		return f
	}
	return nil
}

// forOperator adds the server's own words to an error, which no agent or log gets.
func forOperator(u manifest.Upstream, err error) string {
	f, ok := errors.AsType[*remote.Failure](err)
	if !ok {
		return err.Error()
	}
	text := err.Error()
	if f.Said != "" {
		text += fmt.Sprintf(", and said %q", strings.Join(strings.Fields(f.Said[max(0, len(f.Said)-maxSaid):]), " "))
	}
	if u.Command != nil {
		text += fmt.Sprintf(" (the program is %q, and runs in /, so paths must be whole)", u.Command[0])
	}
	return text
}
