package manifest

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// AuthOAuth has each person sign in to the server.
const AuthOAuth = "oauth"

// OAuth is what discovery can't find out, or may not decide by itself.
type OAuth struct {
	// ClientID names a client that the operator has registered. Without it, the gateway registers one.
	ClientID string `toml:"client_id"`

	// ClientSecret is ${NAME}.
	ClientSecret string `toml:"client_secret"`

	// Issuer is the authorization server, whatever the MCP server says.
	Issuer string

	Scopes []string

	// Hosts may be private, or speak plain HTTP.
	Hosts []string
}

// IsZero says that nothing is set.
func (o OAuth) IsZero() bool {
	return o.ClientID+o.ClientSecret+o.Issuer == "" && len(o.Scopes)+len(o.Hosts) == 0
}

// SignsIn says that calls are made as the person, and not with shared credentials.
func (u Upstream) SignsIn() bool { return u.Auth == AuthOAuth }

// HasAuthorization says that the headers have it.
func (u Upstream) HasAuthorization() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(u.Headers)), func(name string) bool { return strings.EqualFold(name, "Authorization") })
}

func (c *Checker) checkOAuth() {
	u, o := c.Upstream, c.Upstream.OAuth
	if !u.SignsIn() {
		if u.Auth != "" {
			c.Add("upstream.auth", "%q is no kind of `auth`; write \"oauth\" for each person's own sign-in, or leave it out and use `headers`", u.Auth)
		} else if !o.IsZero() {
			c.Add("upstream.oauth", "[upstream.oauth] counts only with `auth = \"oauth\"` in [upstream]")
		}
		return
	}
	if u.HasAuthorization() {
		c.Add("upstream.headers", "with `auth = \"oauth\"` the header Authorization carries each person's token; leave it out")
	}
	if strings.Contains(o.ClientID, "${") {
		c.Add("upstream.oauth.client_id", "`client_id` is no secret, so write it as it is")
	}
	if o.ClientSecret != "" {
		c.checkClientSecret()
	}
	if issuer, err := url.Parse(o.Issuer); o.Issuer != "" && (err != nil || !isWebAddress(issuer) || issuer.RawQuery+issuer.Fragment != "") {
		c.Add("upstream.oauth.issuer", "%q is no issuer; write one such as https://login.example.com", o.Issuer)
	}
	for _, scope := range o.Scopes {
		if scope == "" || strings.ContainsFunc(scope, unicode.IsSpace) {
			c.Add("upstream.oauth.scopes", "%q is not one scope; write them as in [\"issues:read\", \"issues:write\"]", scope)
		}
	}
	for _, host := range o.Hosts {
		if parsed, err := url.Parse("//" + host); err != nil || parsed.Host != host || parsed.Hostname() == "" || strings.Contains(host, "*") {
			c.Add("upstream.oauth.hosts", "%q is no host; write one such as login.internal or 10.0.0.5:8443", host)
		}
	}
}

func (c *Checker) checkClientSecret() {
	const at = "upstream.oauth.client_secret"
	o := c.Upstream.OAuth
	if reference.FindString(o.ClientSecret) != o.ClientSecret {
		c.Add(at, "a manifest is stored as it is, so take `client_secret` from the environment, with ${NAME}")
	} else {
		c.refuseOwnVariables(at, "`client_secret`", o.ClientSecret)
	}
	if o.ClientID == "" || o.Issuer == "" {
		c.Add(at, "`client_secret` needs `client_id`, and the `issuer` that gave it to you, so that the server can't have it sent elsewhere")
	}
}

// ClientSecret takes it from the environment. It is empty if the manifest has none.
func (m *Manifest) ClientSecret(getenv func(string) string) (string, error) {
	variable := m.Upstream.OAuth.ClientSecret
	if variable == "" {
		return "", nil
	}
	c, secret := m.Checker(), strings.TrimSpace(getenv(strings.Trim(variable, "${}")))
	if secret == "" {
		c.Add("upstream.oauth.client_secret", "`client_secret` uses %s, which is not set", variable)
	}
	return secret, c.Err()
}
