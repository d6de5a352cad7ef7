package postgres

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/gatehouse/gatehouse/store"
)

// A statusError is a refusal that the operator may read.
type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string { return e.message }

func badRequest(message string) error { return &statusError{http.StatusBadRequest, message} }

// PolicyHandler serves POST /admin/policy. Its caller must have checked the
// operator's token, and capped the body.
func (p *Provider) PolicyHandler() http.Handler {
	return p.adminHandler(func(r *http.Request, body []byte) (any, error) {
		if name := rehearsalParam(r.URL.RawQuery); name != "" {
			return nil, badRequest("nothing was stored: `" + name + "` asks for a trial, and this route always applies the policy. " +
				"Check a file with `gatehouse policy validate FILE`, or try statements against the policy in force with POST /admin/dry-run")
		}
		stored, err := p.storePosted(r.Context(), body)
		if bad, ok := errors.AsType[badPolicyError](err); ok {
			return nil, badRequest(bad.Error())
		} else if err != nil {
			return nil, err
		}
		// The policy binds from its commit on: the gateway asks for the catalog
		// before it records another call. This only puts the log line here.
		_, _ = p.refresh(r.Context())
		return struct {
			OK        bool     `json:"ok"`
			AppliedAt string   `json:"applied_at"`
			Hash      string   `json:"policy_hash"`
			Warnings  []string `json:"warnings,omitempty"`
		}{true, stored.appliedAt(), stored.Hash, p.checkLabels(r.Context())}, nil
	})
}

func (p *Provider) adminHandler(serve func(*http.Request, []byte) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var reply any
		body, err := p.adminBody(r)
		if err == nil {
			reply, err = serve(r, body)
		}
		w.Header().Set("Content-Type", "application/json")
		if err != nil {
			refused := p.statusOf(r, err)
			w.WriteHeader(refused.status)
			reply = struct {
				OK    bool   `json:"ok"`
				Error string `json:"error"`
			}{Error: refused.message}
		}
		_ = json.NewEncoder(w).Encode(reply) // it fails only if the client has gone
	})
}

func (p *Provider) adminBody(r *http.Request) ([]byte, error) {
	if !p.enabled() {
		return nil, &statusError{http.StatusServiceUnavailable, "this gateway has no SQL tools: start it with GATEHOUSE_SQL_URL or GATEHOUSE_POLICY_FILE"}
	}
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, &statusError{http.StatusRequestEntityTooLarge, "the body is over 1 MiB"}
	} else if err != nil {
		return nil, badRequest("the body could not be read: " + err.Error())
	}
	return body, nil
}

func (p *Provider) statusOf(r *http.Request, err error) *statusError {
	if refused, ok := errors.AsType[*statusError](err); ok {
		return refused
	}
	p.cfg.Log.Error("an admin request failed", "path", r.URL.Path, "error", err)
	if errors.Is(err, store.ErrUnavailable) {
		return &statusError{http.StatusServiceUnavailable, "the store is unavailable: try again shortly"}
	}
	return &statusError{http.StatusInternalServerError, "the request failed: the gateway's log has the cause"}
}
