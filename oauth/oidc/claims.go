package oidc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/gatehouse/gatehouse/oauth/identity"
)

// maxClockLead is how far the provider's clock may be ahead of ours.
const maxClockLead = 5 * time.Minute

// claims are what the provider says about a person.
type claims map[string]any

// UnmarshalJSON keeps each number as it was written, as a float would round a long id.
func (c *claims) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode((*map[string]any)(c))
}

// at follows a path. It tries the longest name first, as a claim may be named by a URL with dots.
func (c claims) at(path string) any {
	if value, ok := c[path]; ok {
		return value
	}
	for dot := strings.LastIndex(path, "."); dot >= 0; dot = strings.LastIndex(path[:dot], ".") {
		if inner, ok := c[path[:dot]].(map[string]any); ok {
			return claims(inner).at(path[dot+1:])
		}
	}
	return nil
}

// isTrue also reads the string that some providers send for a boolean.
func isTrue(value any) bool { return value == true || value == "true" }

func (c claims) emailUnverified() bool {
	verified := c["email_verified"]
	return verified != nil && !isTrue(verified)
}

func (c claims) isUnverifiedEmail(text string) bool {
	email, _ := c["email"].(string)
	return strings.EqualFold(text, email) && c.emailUnverified()
}

// withheld reports whether a claim has a value that the provider left out, and
// only points to. Entra ID does that with more than 200 groups.
func (c claims) withheld(name string) bool {
	if c.at(name) != nil {
		return false
	}
	elsewhere, _ := c["_claim_names"].(map[string]any)
	outermost, _, _ := strings.Cut(name, ".")
	return elsewhere[name] != nil || elsewhere[outermost] != nil || name == "groups" && isTrue(c["hasgroups"])
}

func (c *Client) person(ctx context.Context, provider *gooidc.Provider, a attempt, id *gooidc.IDToken, tokens *oauth2.Token) (identity.External, error) {
	var nobody identity.External
	var asserted claims
	if err := id.Claims(&asserted); err != nil {
		return nobody, fmt.Errorf("read the ID token: %w", err)
	}
	if party := asserted["azp"]; id.Subject == "" || party != nil && party != c.config.ClientID {
		return nobody, errors.New("the ID token names nobody, or was issued to another application")
	}

	// Only the ID token is about this sign-in.
	authenticated := c.authenticatedAt(asserted, a.MaxAge && lacksAuthTime(provider))

	// A provider may keep claims out of the token, and serve them on request.
	lacking := slices.ContainsFunc(c.claimsInUse(), func(claim string) bool { return asserted.at(claim) == nil })
	if lacking && provider.UserInfoEndpoint() != "" {
		if err := addUserInfo(ctx, provider, tokens, id.Subject, asserted); err != nil {
			return nobody, fmt.Errorf("read the user info from %s: %w", c.config.Issuer, err)
		}
	}

	name, _ := asserted.at(c.config.UserClaim).(string)
	switch {
	case name == "":
		return nobody, refuse("%s did not send your %s: ask your administrator to check the scopes and the user claim", c.Name(), c.config.UserClaim)
	case asserted.isUnverifiedEmail(name):
		return nobody, refuse("your email address is not verified: verify it with %s, and sign in again", c.Name())
	case len(c.config.GroupMap) > 0 && asserted.withheld(c.config.GroupsClaim):
		return nobody, refuse("%s left out your groups, as happens when you are in very many, so you are not signed in and nothing was changed: "+
			"ask your administrator to have it send only the groups assigned to this application, or to map application roles instead", c.Name())
	}
	return identity.External{
		Issuer: c.config.Issuer, Subject: id.Subject, Name: name,
		Groups: c.groups(asserted), Attributes: c.attributes(asserted), AuthenticatedAt: authenticated,
	}, nil
}

func (c *Client) claimsInUse() []string {
	names := slices.AppendSeq([]string{c.config.UserClaim}, maps.Values(c.config.Attributes))
	if len(c.config.GroupMap) > 0 {
		names = append(names, c.config.GroupsClaim)
	}
	return names
}

// authenticatedAt is the start of 1970 if the token has no believable time, so
// that the sign-in never counts as recent. cannotTell is set if the provider was
// asked for one, and has none to give: its people would otherwise be locked out.
func (c *Client) authenticatedAt(token claims, cannotTell bool) time.Time {
	now, trusted := c.store.Now(), cannotTell && token["auth_time"] == nil
	if c.config.TrustSilentSignOn != nil {
		trusted = *c.config.TrustSilentSignOn
	}
	if trusted {
		return now
	}
	number, _ := token["auth_time"].(json.Number)
	seconds, _ := number.Float64()
	if seconds < 0 || seconds > float64(now.Add(maxClockLead).Unix()) {
		seconds = 0
	}
	return time.Unix(int64(seconds), 0)
}

func addUserInfo(ctx context.Context, provider *gooidc.Provider, tokens *oauth2.Token, subject string, asserted claims) error {
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return err
	}
	if info.Subject != subject {
		return errors.New("it is about another person than the ID token")
	}
	var more claims
	if err := info.Claims(&more); err != nil {
		return err
	}
	for name, value := range more {
		if asserted[name] == nil {
			asserted[name] = value
		}
	}
	if more.emailUnverified() {
		asserted["email_verified"] = false
	}
	return nil
}

// groups is nil only if there is no map, so that leaving a team at the provider
// takes its groups away.
func (c *Client) groups(asserted claims) []string {
	if len(c.config.GroupMap) == 0 {
		return nil
	}
	claim := asserted.at(c.config.GroupsClaim)
	values, isList := claim.([]any)
	if !isList {
		values = []any{claim}
	}
	groups := []string{}
	for _, value := range values {
		if text, ok := value.(string); ok {
			groups = append(groups, c.config.GroupMap[text]...)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}
