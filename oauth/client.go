package oauth

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const (
	maxRedirects = 10
	maxName      = 100
)

// A client is an application. All are public: PKCE binds a code to its caller.
type client struct {
	id, name  string
	redirects []string
}

// clientMetadata is what we read of a registration or a metadata document.
type clientMetadata struct {
	ID            string   `json:"client_id"`
	Name          string   `json:"client_name"`
	Redirects     []string `json:"redirect_uris"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
	Method        string   `json:"token_endpoint_auth_method"`
	Methods       []string `json:"token_endpoint_auth_methods_supported,omitempty"`
}

func parseMetadata(body []byte) (m clientMetadata, refused *refusal) {
	if json.Unmarshal(body, &m) != nil {
		return m, badRequest("invalid_client_metadata", "The metadata must be a JSON object with the fields and types of RFC 7591.")
	}
	return m, nil
}

// client keeps what is supported of m, and refuses only if too little is left.
func (m clientMetadata) client(schemes []string) (client, *refusal) {
	if len(m.GrantTypes) > 0 && !slices.Contains(m.GrantTypes, codeGrant) {
		return client{}, badRequest("invalid_client_metadata", "grant_types must include authorization_code.")
	}
	if len(m.ResponseTypes) > 0 && !slices.Contains(m.ResponseTypes, "code") {
		return client{}, badRequest("invalid_client_metadata", "response_types must include code.")
	}
	c := client{id: m.ID, name: cleanName(m.Name)}
	for _, address := range m.Redirects {
		if acceptableRedirect(address, schemes) && !slices.Contains(c.redirects, address) {
			c.redirects = append(c.redirects, address)
		}
	}
	if len(c.redirects) == 0 || len(c.redirects) > maxRedirects {
		return client{}, badRequest("invalid_redirect_uri", fmt.Sprintf(
			"redirect_uris needs 1 to %d addresses of at most %d characters, with no fragment: https, or http on localhost, 127.0.0.1 or [::1]. GATEHOUSE_REDIRECT_SCHEMES admits other schemes.",
			maxRedirects, maxURL))
	}
	return c, nil
}

// cleanName makes a name one short line, without the invisible characters that
// could reorder the text around it.
func cleanName(name string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) || unicode.IsSpace(r) {
			return r
		}
		return -1
	}, name)
	runes := []rune(strings.Join(strings.Fields(visible), " "))
	if len(runes) == 0 {
		return "Unnamed application"
	}
	return string(runes[:min(len(runes), maxName)])
}
