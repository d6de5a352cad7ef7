package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/internal/toolmanifest"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/connection"
)

const classConnect = "connect"

// cannotConnect is for the person who tried.
func cannotConnect(cause error) error {
	return &tool.Error{Class: classConnect, Message: cause.Error()}
}

// Connections implements tool.Connector.
func (p *Provider) Connections(ctx context.Context, person tool.Caller) (all []tool.Connection, err error) {
	modules, err := p.current(ctx)
	if err != nil {
		return nil, err
	}
	for _, m := range modules {
		if !m.Upstream.SignsIn() {
			continue
		}
		c, err := m.connections().Find(ctx, person.User)
		if errors.Is(err, connection.ErrNone) {
			if !m.isFor(person) {
				continue
			}
		} else if err != nil {
			return nil, err
		}
		address, _ := url.Parse(m.Upstream.URL) // the manifest is checked
		all = append(all, tool.Connection{
			ID: m.row.ID, Name: m.Module.Name, Host: address.Host, Since: c.Since, Ended: c.Ended, AwaitsReview: len(m.pinned) == 0,
		})
	}
	return all, nil
}

// connections can be read and deleted even by a process that lacks one of the module's variables.
func (m *module) connections() connection.Table {
	return connection.Table{Store: m.store, Module: m.row.ID, URL: m.Upstream.URL}
}

func (m *module) isFor(person tool.Caller) bool {
	return slices.ContainsFunc(m.Groups, func(g toolmanifest.Group) bool { return person.Holds(g.Name) })
}

var errNoSuchServer = errors.New("there is no such server, or you hold none of its groups")

func (p *Provider) signInModule(ctx context.Context, id string) (*module, error) {
	modules, err := p.current(ctx)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(modules, func(m *module) bool { return m.row.ID == id && m.Upstream.SignsIn() }); i >= 0 {
		return modules[i], nil
	}
	return nil, cannotConnect(errNoSuchServer)
}

// connectable finds a module that the person may connect to now.
func (p *Provider) connectable(ctx context.Context, person tool.Caller, id string) (*module, error) {
	switch m, err := p.signInModule(ctx, id); {
	case err != nil:
		return nil, err
	case person.IsAgent() || !m.isFor(person):
		return nil, cannotConnect(errNoSuchServer)
	case m.unusable != nil:
		return nil, cannotConnect(m.unusable)
	default:
		return m, nil
	}
}

// BeginConnect implements tool.Connector.
func (p *Provider) BeginConnect(ctx context.Context, person tool.Caller, id, returnURL string) (string, error) {
	m, err := p.connectable(ctx, person, id)
	if err != nil {
		return "", err
	}
	timed, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	_, challenge, err := m.knock(timed)
	if err != nil {
		return "", cannotConnect(err)
	}
	known, err := m.people.KnownClient(ctx, person.User)
	if err != nil {
		return "", err
	}
	link, attempt, err := m.people.Client.Begin(timed, challenge, returnURL, known)
	if err != nil {
		return "", cannotConnect(err)
	}
	return link, m.people.KeepAttempt(ctx, person.User, attempt)
}

// FinishConnect implements tool.Connector. It keeps only tokens that the server has accepted once.
func (p *Provider) FinishConnect(ctx context.Context, person tool.Caller, id string, answer url.Values) error {
	m, err := p.connectable(ctx, person, id)
	if err != nil {
		return err
	}
	attempt, err := m.people.TakeAttempt(ctx, person.User, answer.Get("state"))
	if errors.Is(err, connection.ErrNoAttempt) {
		return cannotConnect(err)
	} else if err != nil {
		return err
	}
	tokens := connection.Tokens{IssuedAt: m.store.Now()}
	if tokens.Grant, err = m.people.Client.Finish(ctx, attempt, answer); err != nil {
		if !attempt.NewClient {
			_ = m.people.ForgetClient(ctx) // it may be the cause, and otherwise expires
		}
		return cannotConnect(err)
	}
	if err = m.keep(ctx, person.User, tokens); err != nil {
		_ = m.people.Client.Revoke(context.WithoutCancel(ctx), tokens.Grant) // nobody holds it any more
	} else if attempt.NewClient {
		_ = m.people.KeepClient(ctx, attempt.Registration) // the next person can register another
	}
	return err
}

// keep doesn't revoke the tokens that it replaces, as some servers would end the new ones with them.
func (m *module) keep(ctx context.Context, user string, tokens connection.Tokens) error {
	timed, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	offered, err := m.listWith(timed, tokens.Grant)
	if err != nil {
		return cannotConnect(fmt.Errorf("you signed in, but then %w", err))
	}
	tokens.Listing = connection.Listing{Seen: map[string]string{}, Pinned: map[string]string{}}
	for name, p := range m.pinned {
		tokens.Pinned[name] = p.Meaning
	}
	for name, definition := range offered {
		tokens.Seen[name] = definition.Digest
	}
	if err = m.people.Put(ctx, user, tokens); errors.Is(err, connection.ErrInactive) {
		return cannotConnect(err)
	}
	return err
}

// Disconnect implements tool.Connector.
func (p *Provider) Disconnect(ctx context.Context, person tool.Caller, id string) (revoked bool, err error) {
	m, err := p.signInModule(ctx, id)
	if err != nil {
		return false, err
	}
	tokens, err := m.connections().Delete(ctx, person.User)
	if errors.Is(err, connection.ErrNone) {
		return false, cannotConnect(errors.New("you are not connected to it"))
	}
	if err != nil || tokens.Grant.AccessToken == "" || m.unusable != nil {
		return err == nil && tokens.Grant.AccessToken == "", err
	}
	ctx = context.WithoutCancel(ctx)
	_ = m.people.Prune(ctx) // the next sweep does it too, and no call finds the session
	if err := m.people.Client.Revoke(ctx, tokens.Grant); err != nil {
		m.log.Info("a dropped token was not revoked", "module", id, "user", person.User, "error", err)
		return false, nil
	}
	return true, nil
}
