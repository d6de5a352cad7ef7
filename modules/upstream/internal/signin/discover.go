package signin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// maxDocument has room for an OpenID Connect provider's metadata.
const maxDocument = 64 << 10

// An AuthorizationServer is where the people of one MCP server sign in.
type AuthorizationServer struct {
	metadata oauthex.AuthServerMeta
	resource string
	scopes   []string
}

// Discover follows the MCP specification's order of documents. It fetches them itself, as
// the library refuses private and plain HTTP hosts even where the operator has named them.
func (c *Client) Discover(ctx context.Context, challenge string) (s AuthorizationServer, err error) {
	endpoint, err := url.Parse(c.config.URL)
	if err != nil {
		return s, err
	}
	endpoint.RawQuery, endpoint.Fragment = "", ""
	asked := bearerChallenge(challenge)
	addresses := []string{wellKnown(endpoint, "oauth-protected-resource"), origin(endpoint) + "/.well-known/oauth-protected-resource"}
	if named := asked["resource_metadata"]; named != "" {
		addresses = slices.Insert(addresses, 0, named)
	}
	// Before 2025-06-18, a server had no such document, and was its own authorization server.
	resource := oauthex.ProtectedResourceMetadata{Resource: endpoint.String(), AuthorizationServers: []string{origin(endpoint)}}
	if found, err := firstDocument[oauthex.ProtectedResourceMetadata](ctx, c.http, addresses); err != nil {
		return s, err
	} else if found != nil {
		resource = *found
	}
	if !covers(resource.Resource, endpoint) {
		return s, fmt.Errorf("the server's metadata is that of %s, so its tokens would be for another server; check `url`", shown(resource.Resource))
	}
	issuer := cmp.Or(c.config.Issuer, cmp.Or(resource.AuthorizationServers...))
	if s.metadata, err = c.serverMetadata(ctx, issuer); err != nil {
		return s, err
	}

	s.resource, s.scopes = resource.Resource, c.config.Scopes
	if s.scopes == nil {
		s.scopes = strings.Fields(cmp.Or(asked["scope"], strings.Join(resource.ScopesSupported, " ")))
		// Without it, some servers give no refresh token. Alone, it would replace their default scopes.
		if len(s.scopes) > 0 && slices.Contains(s.metadata.ScopesSupported, "offline_access") && !slices.Contains(s.scopes, "offline_access") {
			s.scopes = append(s.scopes, "offline_access")
		}
	}
	return s, nil
}

func (c *Client) serverMetadata(ctx context.Context, issuer string) (m oauthex.AuthServerMeta, err error) {
	u, err := url.Parse(issuer)
	if err != nil || u.Host == "" {
		return m, errors.New("the server's metadata names no authorization server; set `issuer` in the manifest's [upstream.oauth]")
	}
	trimmed := strings.TrimSuffix(issuer, "/")
	found, err := firstDocument[oauthex.AuthServerMeta](ctx, c.http, []string{
		wellKnown(u, "oauth-authorization-server"), wellKnown(u, "openid-configuration"), trimmed + "/.well-known/openid-configuration",
	})
	switch {
	case err != nil:
		return m, err
	case found == nil:
		return m, fmt.Errorf("%s has no OAuth metadata, so nobody can sign in there", shown(issuer))
	case strings.TrimSuffix(found.Issuer, "/") != trimmed:
		return m, fmt.Errorf("the metadata at %s is that of another issuer, %s", shown(issuer), shown(found.Issuer))
	case !slices.Contains(found.CodeChallengeMethodsSupported, "S256"):
		return m, fmt.Errorf("%s does not offer PKCE with S256, which MCP requires", shown(issuer))
	case found.RegistrationEndpoint == "" && c.config.ClientID == "":
		return m, fmt.Errorf("%s registers no clients; %s", shown(issuer), useOwnClient)
	case c.config.ClientID == "":
		if err := c.guard.check(ctx, found.RegistrationEndpoint); err != nil {
			return m, err
		}
	}
	return *found, cmp.Or(c.guard.check(ctx, found.AuthorizationEndpoint), c.guard.check(ctx, found.TokenEndpoint))
}

func bearerChallenge(header string) map[string]string {
	challenges, _ := oauthex.ParseWWWAuthenticate([]string{header}) // the well-known addresses remain
	for _, challenge := range challenges {
		if challenge.Scheme == "bearer" {
			return challenge.Params
		}
	}
	return nil
}

var scopeList = regexp.MustCompile(`^[\w:./-]{1,80}( [\w:./-]{1,80}){0,4}$`)

// MissingScopes are those that a 403's challenge asks for. They are empty unless they look like scopes, as a model reads them.
func MissingScopes(challenge string) string {
	asked := bearerChallenge(challenge)
	if asked["error"] != "insufficient_scope" {
		return ""
	}
	return scopeList.FindString(asked["scope"])
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

// wellKnown puts the name between the host and the path (RFC 8414, RFC 9728).
func wellKnown(u *url.URL, name string) string {
	return origin(u) + "/.well-known/" + name + strings.TrimSuffix(u.EscapedPath(), "/")
}

// covers says that resource is the endpoint, or a path above it. Otherwise a server
// could collect tokens that are good at another.
func covers(resource string, endpoint *url.URL) bool {
	u, err := url.Parse(resource)
	return err == nil && u.Scheme == endpoint.Scheme && hostPort(u) == hostPort(endpoint) &&
		strings.HasPrefix(endpoint.Path+"/", strings.TrimSuffix(u.Path, "/")+"/")
}

// firstDocument is nil if no address has one. A site may answer any path with a page or a redirect.
func firstDocument[T any](ctx context.Context, client *http.Client, addresses []string) (*T, error) {
	for _, address := range slices.Compact(addresses) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return nil, errors.New("the server names a document whose address is no URL")
		}
		request.Header.Set("Accept", "application/json")
		response, err := client.Do(request)
		if err != nil {
			return nil, unreached(address, err)
		}
		body, err := io.ReadAll(io.LimitReader(response.Body, maxDocument+1))
		_ = response.Body.Close()
		var document T
		switch status := response.StatusCode; {
		case err != nil:
			return nil, unreached(address, err)
		case status >= 500 || status == http.StatusTooManyRequests:
			return nil, fmt.Errorf("%s answered with HTTP %d", shown(address), status)
		case status != http.StatusOK || !strings.Contains(response.Header.Get("Content-Type"), "json"):
			continue
		case len(body) > maxDocument:
			return nil, fmt.Errorf("%s has more than %d KiB", shown(address), maxDocument>>10)
		case json.Unmarshal(body, &document) != nil:
			return nil, fmt.Errorf("%s is no valid OAuth metadata", shown(address))
		}
		return &document, nil
	}
	return nil, nil
}
