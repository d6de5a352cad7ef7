package oauth

import (
	"net/http"
	"net/url"
	"strings"
)

const (
	resourcePath = "/mcp"

	codeGrant    = "authorization_code"
	refreshGrant = "refresh_token"
)

// ServeMetadata answers with the server's metadata (RFC 8414). Neither document
// lists scopes: clients would ask for them all, and strangers would learn which
// modules are installed.
func (s *Server) ServeMetadata(w http.ResponseWriter, r *http.Request) {
	base := s.cfg.BaseURL(r)
	writeJSON(w, http.StatusOK, struct {
		Issuer            string   `json:"issuer"`
		Authorization     string   `json:"authorization_endpoint"`
		Token             string   `json:"token_endpoint"`
		Registration      string   `json:"registration_endpoint"`
		Revocation        string   `json:"revocation_endpoint"`
		ResponseTypes     []string `json:"response_types_supported"`
		ResponseModes     []string `json:"response_modes_supported"`
		GrantTypes        []string `json:"grant_types_supported"`
		ChallengeMethods  []string `json:"code_challenge_methods_supported"`
		TokenMethods      []string `json:"token_endpoint_auth_methods_supported"`
		RevocationMethods []string `json:"revocation_endpoint_auth_methods_supported"`
		SendsIssuer       bool     `json:"authorization_response_iss_parameter_supported"`
		ReadsDocuments    bool     `json:"client_id_metadata_document_supported"`
	}{
		Issuer:            base,
		Authorization:     base + "/oauth/authorize",
		Token:             base + "/oauth/token",
		Registration:      base + "/oauth/register",
		Revocation:        base + "/oauth/revoke",
		ResponseTypes:     []string{"code"},
		ResponseModes:     []string{"query"},
		GrantTypes:        []string{codeGrant, refreshGrant},
		ChallengeMethods:  []string{"S256"},
		TokenMethods:      []string{"none"},
		RevocationMethods: []string{"none"},
		SendsIssuer:       true,
		ReadsDocuments:    true,
	})
}

// ServeResourceMetadata answers with the metadata of /mcp (RFC 9728).
func (s *Server) ServeResourceMetadata(w http.ResponseWriter, r *http.Request) {
	base := s.cfg.BaseURL(r)
	writeJSON(w, http.StatusOK, struct {
		Resource string   `json:"resource"`
		Name     string   `json:"resource_name"`
		Servers  []string `json:"authorization_servers"`
		Methods  []string `json:"bearer_methods_supported"`
	}{base + resourcePath, "Gatehouse", []string{base}, []string{"header"}})
}

// checkResource refuses a request for any resource but /mcp (RFC 8707).
func checkResource(params url.Values, base string) *refusal {
	for _, resource := range params["resource"] {
		if resource != "" && canonicalResource(resource) != canonicalResource(base+resourcePath) {
			return badRequest("invalid_target", "The resource must be "+base+resourcePath+". If this server has another public address, set GATEHOUSE_PUBLIC_URL to it.")
		}
	}
	return nil
}

func canonicalResource(resource string) string {
	u, err := url.Parse(resource)
	if err != nil {
		return resource
	}
	defaultPort := ":443"
	if u.Scheme == "http" {
		defaultPort = ":80"
	}
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	return strings.TrimSuffix(u.String(), "/")
}
