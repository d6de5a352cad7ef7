package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/connection"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
)

// A Terminal is the operator at the command line.
type Terminal struct {
	In  io.Reader
	Out io.Writer

	// SignIn lets a command print a link and wait, if a server lists its tools only after a sign-in.
	SignIn bool
}

func (in Installer) reach(m *manifest.Manifest) (reach, error) {
	if m.Upstream.Command != nil && in.Terminal == nil {
		checker := m.Checker()
		checker.Add("upstream.command", "`command` runs a program on the gateway's host, so such a module is installed and upgraded only there, with `gatehouse module`")
		return reach{}, checker.Err()
	}
	return newReach(m, in.Store, in.Getenv, slog.New(slog.DiscardHandler), new(sync.WaitGroup))
}

// list asks a server for its tools. One that people sign in to is asked as whoever installs, and never
// through another's connection. If they have none, it may list only some tools, or none.
func (in Installer) list(ctx context.Context, m *manifest.Manifest, r reach) (map[string]remote.Definition, error) {
	timed, cancel := context.WithTimeout(ctx, listTimeout(m))
	defer cancel()
	if r.shared != nil {
		return list(timed, r.shared)
	}
	if user := tool.InstallerOf(ctx); user != "" && in.Store != nil {
		if offered, err := listAs(timed, r.people, user); !errors.Is(err, connection.ErrNone) && !errors.Is(err, connection.ErrEnded) {
			return offered, err
		}
	}
	offered, challenge, err := r.knock(timed)
	if err != nil {
		return nil, err
	}
	if in.Terminal != nil && in.Terminal.SignIn {
		return in.listSignedIn(ctx, m, r, challenge)
	}
	if _, err = r.people.Client.Discover(timed, challenge); err == nil && offered == nil && in.Terminal != nil {
		fmt.Fprintln(in.Terminal.Out, "The server lists its tools only after a sign-in, so they were not read. To read them, add --sign-in.")
	}
	return offered, err
}

// listAs leaves a connection alone that was made with another client than the new manifest's, as a refresh would end it.
func listAs(ctx context.Context, people *connection.Sessions, user string) (map[string]remote.Definition, error) {
	if c, err := people.Find(ctx, user); err == nil && !people.Client.CanRefresh(c.Grant) {
		return nil, connection.ErrNone
	}
	session, offered, _, err := people.Open(ctx, user)
	if err != nil {
		return nil, fmt.Errorf("through your connection, the server failed: %w", err)
	}
	session.Release()
	return offered, nil
}

func (in Installer) listSignedIn(ctx context.Context, m *manifest.Manifest, r reach, challenge string) (map[string]remote.Definition, error) {
	grant, err := r.people.Client.InTerminal(ctx, challenge, in.Terminal.In, in.Terminal.Out)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.people.Client.Revoke(context.WithoutCancel(ctx), grant) }() // nobody holds it any more
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	return r.listWith(ctx, grant)
}
