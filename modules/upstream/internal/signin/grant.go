package signin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// maxToken is more than servers take in a header.
const maxToken = 32 << 10

// ErrEnded is a grant that no refresh will bring back.
var ErrEnded = errors.New("the sign-in has ended")

// A Grant is what a person's sign-in yields.
type Grant struct {
	Registration Registration `json:"registration"`
	AccessToken  string       `json:"access_token"`
	RefreshToken string       `json:"refresh_token,omitempty"`

	// Lifetime is that of the access token when it arrived, or 0 if the server didn't say.
	Lifetime time.Duration `json:"lifetime,omitempty"`
}

// Secrets are those that no agent may read.
func (g Grant) Secrets() []string {
	return []string{g.AccessToken, g.RefreshToken, g.Registration.ClientSecret}
}

func newGrant(r Registration, token *oauth2.Token, err error) (Grant, error) {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		switch code := refusal.ErrorCode; {
		case code == "invalid_client" && r.Configured: // the operator can mend it, and the grant lives on
			return Grant{}, fmt.Errorf("%s refused the module's `client_id` or `client_secret`", shown(r.Issuer))
		case code == "invalid_grant", code == "invalid_client":
			return Grant{}, fmt.Errorf("%w, as %s answered with %s", ErrEnded, shown(r.Issuer), errorCode(code))
		case code != "":
			return Grant{}, fmt.Errorf("%s answered with %s", shown(r.TokenURL), errorCode(code))
		default:
			return Grant{}, fmt.Errorf("%s answered with HTTP %d", shown(r.TokenURL), refusal.Response.StatusCode)
		}
	}
	if err != nil {
		return Grant{}, unreached(r.TokenURL, err)
	}
	if len(token.AccessToken)+len(token.RefreshToken) > maxToken || !httpguts.ValidHeaderFieldValue(token.AccessToken) {
		return Grant{}, fmt.Errorf("%s gave a token that fits no HTTP header", shown(r.TokenURL))
	}
	g := Grant{Registration: r, AccessToken: token.AccessToken, RefreshToken: token.RefreshToken}
	if !token.Expiry.IsZero() {
		g.Lifetime = max(time.Until(token.Expiry).Round(time.Second), time.Second)
	}
	return g, nil
}

// CanRefresh is false for a grant that needs the secret of another client than the configured one.
func (c *Client) CanRefresh(g Grant) bool {
	_, err := c.secretOf(g.Registration)
	return err == nil
}

// Refresh spends the refresh token, so only one process may call it for a grant.
func (c *Client) Refresh(ctx context.Context, g Grant) (Grant, error) {
	r := g.Registration
	if g.RefreshToken == "" {
		return Grant{}, fmt.Errorf("%w, as it came with no refresh token", ErrEnded)
	}
	secret, err := c.secretOf(r)
	if err != nil {
		return Grant{}, err
	}
	// The library's own refresh can't send `resource`, which MCP requires. This flow takes any grant type.
	flow := clientcredentials.Config{
		ClientID: r.ClientID, ClientSecret: secret, TokenURL: r.TokenURL, AuthStyle: r.authStyle(),
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.RefreshToken}, "resource": {r.Resource}},
	}
	patient := *c.http
	patient.Timeout = RefreshTimeout
	token, err := flow.Token(context.WithValue(ctx, oauth2.HTTPClient, &patient))
	return newGrant(r, token, err)
}

// Revoke asks the server to end a grant (RFC 7009). An error means that it may live on there.
func (c *Client) Revoke(ctx context.Context, g Grant) error {
	if g.RefreshToken == "" {
		return c.revoke(ctx, g.Registration, g.AccessToken)
	}
	err := c.revoke(ctx, g.Registration, g.RefreshToken)
	if err == nil {
		// A server need not end the access token with it, nor be able to end one by itself.
		_ = c.revoke(ctx, g.Registration, g.AccessToken)
	}
	return err
}

func (c *Client) revoke(ctx context.Context, r Registration, token string) error {
	if r.RevocationURL == "" {
		return fmt.Errorf("%s offers no revocation", shown(r.Issuer))
	}
	secret, err := c.secretOf(r)
	if err != nil {
		return err
	}
	form := url.Values{"token": {token}, "client_id": {r.ClientID}}
	if r.Method == methodPost {
		form.Set("client_secret", secret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return unreached(r.RevocationURL, err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if r.Method == methodBasic {
		request.SetBasicAuth(url.QueryEscape(r.ClientID), url.QueryEscape(secret))
	}
	response, err := c.http.Do(request)
	if err != nil {
		return unreached(r.RevocationURL, err)
	}
	_ = response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s answered with HTTP %d", shown(r.RevocationURL), response.StatusCode)
	}
	return nil
}
