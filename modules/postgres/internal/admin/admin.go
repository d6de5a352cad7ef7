// Package admin is the HTTP side of the operator's two SQL routes, /admin/policy
// and /admin/dry-run. The gateway has checked the token and capped the body.
package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/dryrun"
	"github.com/gatehouse/gatehouse/store"
)

// An Error is a refusal that the operator may read. Any other error is only logged.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// BadRequest is an Error with the status 400.
func BadRequest(message string) error { return &Error{http.StatusBadRequest, message} }

// Routes has what the handlers need of the provider.
type Routes struct {
	// Enabled is false for a gateway without SQL tools.
	Enabled bool
	Log     *slog.Logger

	Apply  func(ctx context.Context, text []byte) (Applied, error)
	DryRun func(context.Context, dryrun.Request) (dryrun.Answer, error)
}

// Applied describes a posted policy that is now stored.
type Applied struct {
	At       string   `json:"applied_at"`
	Hash     string   `json:"policy_hash"`
	Warnings []string `json:"warnings,omitempty"`

	// Kept has the sections that the post left out, and that are still in force.
	Kept []string `json:"kept_sections"`
}

// PolicyHandler serves POST /admin/policy.
func (routes Routes) PolicyHandler() http.Handler {
	return routes.handler(func(r *http.Request, body []byte) (any, error) {
		if name := dryRunParam(r.URL.RawQuery); name != "" {
			return nil, BadRequest("nothing was stored: `" + name + "` asks for a dry run, and this route always applies the policy. " +
				"Check a file with `gatehouse policy validate FILE`, or try statements against the policy in force with POST /admin/dry-run")
		}
		applied, err := routes.Apply(r.Context(), body)
		return struct {
			OK bool `json:"ok"`
			Applied
		}{true, applied}, err
	})
}

// DryRunHandler serves POST /admin/dry-run.
func (routes Routes) DryRunHandler() http.Handler {
	return routes.handler(func(r *http.Request, body []byte) (any, error) {
		var request dryrun.Request
		var keys map[string]json.RawMessage
		if err := cmp.Or(json.Unmarshal(body, &request), json.Unmarshal(body, &keys)); err != nil {
			return nil, BadRequest("the body must be a JSON object with sql or probes: " + err.Error())
		}
		if err := checkSlips(keys); err != nil {
			return nil, err
		}
		return routes.DryRun(r.Context(), request)
	})
}

func (routes Routes) handler(serve func(*http.Request, []byte) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var reply any
		body, err := routes.readBody(r)
		if err == nil {
			reply, err = serve(r, body)
		}
		w.Header().Set("Content-Type", "application/json")
		if err != nil {
			refused := routes.statusOf(r, err)
			w.WriteHeader(refused.Status)
			reply = struct {
				OK    bool   `json:"ok"`
				Error string `json:"error"`
			}{Error: refused.Message}
		}
		_ = json.NewEncoder(w).Encode(reply) // it fails only if the client has gone
	})
}

func (routes Routes) readBody(r *http.Request) ([]byte, error) {
	if !routes.Enabled {
		return nil, &Error{http.StatusServiceUnavailable, "this gateway has no SQL tools: start it with GATEHOUSE_SQL_URL or GATEHOUSE_POLICY_FILE"}
	}
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, &Error{http.StatusRequestEntityTooLarge, "the body is over 1 MiB"}
	} else if err != nil {
		return nil, BadRequest("the body could not be read: " + err.Error())
	}
	return body, nil
}

func (routes Routes) statusOf(r *http.Request, err error) *Error {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused
	}
	routes.Log.Error("an admin request failed", "path", r.URL.Path, "error", err)
	if errors.Is(err, store.ErrUnavailable) {
		return &Error{http.StatusServiceUnavailable, "the store is unavailable: try again shortly"}
	}
	return &Error{http.StatusInternalServerError, "the request failed: the gateway's log has the cause"}
}
