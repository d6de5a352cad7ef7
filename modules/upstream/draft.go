package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/scaffold"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/signin"
)

// A Draft is what an operator knows of a server before it has a manifest. Its
// fields are as the manifest's keys, and ID may be empty.
type Draft struct {
	ID string

	URL     string
	Headers map[string]string

	Command []string
	Env     map[string]string

	// SignIn is for a server that lists its tools to anyone. The fields after it imply it.
	SignIn                         bool
	ClientID, ClientSecret, Issuer string
	Scopes, Hosts                  []string
}

// draftLine starts an error about a manifest that the operator has not seen.
var draftLine = regexp.MustCompile(`(?m)^\w+\.toml(:\d+)?: `)

var secretOption = regexp.MustCompile(`(?i)^-.*(key|token|secret|password)(=|$)|://[^/]*:[^/]*@`)

// Write asks a server for its tools, and returns a manifest to review. notes tell what was
// left out. If the server wants a sign-in, the operator gets a link on the Terminal.
func (in Installer) Write(ctx context.Context, d Draft) (text string, notes []string, err error) {
	u := manifest.Upstream{
		URL: d.URL, Headers: d.Headers, Command: d.Command, Env: d.Env,
		OAuth: manifest.OAuth{ClientID: d.ClientID, ClientSecret: d.ClientSecret, Issuer: d.Issuer, Scopes: d.Scopes, Hosts: d.Hosts},
	}
	if d.SignIn || !u.OAuth.IsZero() {
		u.Auth = manifest.AuthOAuth
	}
	id := cmp.Or(d.ID, scaffold.ID(u))
	offered, err := in.listDraft(ctx, id, u)
	mayNeedSignIn := u.Command == nil && !u.SignsIn() && !u.HasAuthorization()
	if refusalOf(err) != nil && mayNeedSignIn {
		u.Auth = manifest.AuthOAuth
		if offered, err = in.listDraft(ctx, id, u); err != nil {
			err = fmt.Errorf("the server wants credentials, and OAuth did not work: %w. If it takes a key, pass one as in --header 'Authorization=Bearer ${NAME}'", err)
		}
	}
	if ctx.Err() != nil {
		return "", nil, ctx.Err()
	} else if err != nil {
		return "", nil, errors.New(draftLine.ReplaceAllString(forOperator(u, err), ""))
	}
	text, notes, err = scaffold.Manifest(id, id, u, offered, func(name string, definition remote.Definition) error {
		t := manifest.Tool{Name: name, Writes: new(!definition.ReadOnly)}
		p, err := newPin(t, definition)
		if err != nil {
			return err
		}
		return in.checkPin(t, p)
	})
	if mayNeedSignIn && !u.SignsIn() {
		if _, err := signin.New(signin.Config{URL: u.URL}).Discover(ctx, ""); err == nil {
			notes = append(notes, "The server lists its tools to anyone, but also offers OAuth. If its calls need a sign-in, add --sign-in.")
		}
	}
	if slices.ContainsFunc(u.Command, secretOption.MatchString) {
		notes = append(notes, "The command seems to hold a secret. A manifest is stored as it is, so pass that with --env if the server can take it so.")
	}
	return text, notes, err
}

// listDraft goes through a manifest with a stand-in for the tools, so that the same rules hold as at install.
func (in Installer) listDraft(ctx context.Context, id string, u manifest.Upstream) (map[string]remote.Definition, error) {
	text, _, err := scaffold.Manifest(id, id, u, map[string]remote.Definition{"any": {}}, func(string, remote.Definition) error { return nil })
	if err != nil {
		return nil, err
	}
	m, err := manifest.Parse(id+".toml", text)
	if err != nil {
		return nil, err
	}
	r, err := in.reach(m)
	if err != nil {
		return nil, err
	}
	defer r.close()
	return in.list(ctx, m, r)
}
