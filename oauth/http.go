package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/gatehouse/gatehouse/store"
)

// maxBody bounds a request, and a metadata document.
const maxBody = 16 << 10

// A refusal is an OAuth error response.
type refusal struct {
	status      int
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (e *refusal) Error() string { return e.Code + ": " + e.Description }

func badRequest(code, description string) *refusal {
	return &refusal{http.StatusBadRequest, code, description}
}

func errUnknownClient() *refusal {
	return &refusal{http.StatusUnauthorized, "invalid_client", "The client_id is missing, unknown or expired. Register and authorize again."}
}

func errInvalidGrant() *refusal {
	return badRequest("invalid_grant", "The code or refresh token is unknown, expired or revoked, or its owner is disabled. Authorize again.")
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Pragma", "no-cache")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller has gone
}

// fail answers with an error. An outage is never the client's fault: told
// invalid_grant or invalid_client, it would discard a connection that is sound.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	answer, refused := errors.AsType[*refusal](err)
	if !refused {
		answer = &refusal{http.StatusInternalServerError, "server_error", "The server failed. Its log has the cause."}
		if errors.Is(err, store.ErrUnavailable) || errors.Is(err, context.Canceled) {
			answer = &refusal{http.StatusServiceUnavailable, "temporarily_unavailable", "The store is unavailable. Try again shortly."}
		}
		if r.Context().Err() == nil {
			s.cfg.Log.Error("an OAuth request failed", "path", r.URL.Path, "error", err)
		}
	}
	switch answer.status {
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "5")
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "600")
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", http.MethodPost)
	case http.StatusUnauthorized:
		// Only in answer to Basic, as it makes a browser ask for a password.
		if _, _, ok := r.BasicAuth(); ok {
			w.Header().Set("WWW-Authenticate", `Basic realm="gatehouse"`)
		}
	}
	writeJSON(w, answer.status, answer)
}

func readBody(r *http.Request) ([]byte, error) {
	if r.Method != http.MethodPost {
		return nil, &refusal{http.StatusMethodNotAllowed, "invalid_request", "Use POST."}
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	if err != nil {
		return nil, badRequest("invalid_request", "The request's body could not be read.")
	}
	if len(body) > maxBody {
		return nil, &refusal{http.StatusRequestEntityTooLarge, "invalid_request", fmt.Sprintf("The request is larger than %d bytes.", maxBody)}
	}
	return body, nil
}

// readForm reads the body only: a secret in a URL would end up in logs. It takes
// a missing client_id from Basic authentication.
func readForm(r *http.Request) (url.Values, error) {
	body, err := readBody(r)
	if err != nil {
		return nil, err
	}
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, badRequest("invalid_request", "Send the parameters as application/x-www-form-urlencoded.")
	}
	if refused := checkOnce(form, "grant_type", "client_id", "code", "code_verifier", "redirect_uri", "refresh_token", "token"); refused != nil {
		return nil, refused
	}
	if user, _, ok := r.BasicAuth(); ok && form.Get("client_id") == "" {
		id, _ := url.QueryUnescape(user) // empty, and so unknown, on failure
		form.Set("client_id", id)
	}
	return form, nil
}

// checkPresent refuses a form that lacks its client, or the named secret.
func checkPresent(form url.Values, secret string) error {
	switch {
	case form.Get("client_id") == "":
		return errUnknownClient()
	case form.Get(secret) == "":
		return badRequest("invalid_request", "The parameter "+secret+" is missing.")
	}
	return nil
}

func checkOnce(params url.Values, names ...string) *refusal {
	for _, name := range names {
		if len(params[name]) > 1 {
			return badRequest("invalid_request", "The parameter "+name+" is given more than once.")
		}
	}
	return nil
}
