// Package records is the back office behind the console's Records pages. It
// learns the models from the meta tool, and reads and writes only by calling
// their commands as the person, so it has no rights of its own.
package records

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// ErrNotFound is for what does not exist, and for what the person may not use.
var ErrNotFound = errors.New("there is no such record or command, or you hold no group that may use it")

// A Refusal is a command's answer that changed nothing.
type Refusal struct {
	Outcome  dispatch.Outcome
	Message  string
	class    string
	problems []tool.Problem
}

func (r *Refusal) Error() string { return r.Message }

// A Client serves one request of one person.
type Client struct {
	Modules []Module

	dispatcher *dispatch.Dispatcher
	auth       access.Auth
}

type arguments = map[string]any

// Open asks the meta tool what the person may use.
func Open(ctx context.Context, dispatcher *dispatch.Dispatcher, auth access.Auth, metaTool string) (*Client, error) {
	cl := &Client{dispatcher: dispatcher, auth: auth}
	var meta struct{ Value struct{ Modules []Module } }
	err := cl.call(ctx, metaTool, arguments{}, &meta)
	cl.Modules = meta.Value.Modules
	for _, module := range cl.Modules {
		for _, m := range module.Models {
			cl.linkRefs(m)
		}
	}
	return cl, err
}

// Model is nil if the person can't read it.
func (cl *Client) Model(name string) *Model {
	for _, module := range cl.Modules {
		for _, m := range module.Models {
			if m.Name == name {
				return m
			}
		}
	}
	return nil
}

// Run runs an action, or delete, on a record as it stood at a version. A repeat
// with the same key changes nothing.
func (cl *Client) Run(ctx context.Context, m *Model, command, id, version, key string) error {
	return cl.ask(ctx, "the form", m.Name+"__"+command, withKey(withVersion(arguments{}, id, version), key), new(struct{}))
}

// withVersion sends a bad version as 0, which is refused. With none, a command would overwrite.
func withVersion(args arguments, id, version string) arguments {
	args["id"] = id
	args["version"], _ = strconv.Atoi(version)
	return args
}

func withKey(args arguments, key string) arguments {
	if key != "" {
		args["idempotency_key"] = key
	}
	return args
}

// call fills answer also beside a Refusal, which may come with a report.
func (cl *Client) call(ctx context.Context, name string, args arguments, answer any) error {
	encoded, err := json.Marshal(args)
	if err != nil {
		return err
	}
	resp, err := cl.dispatcher.Call(ctx, dispatch.Request{Auth: cl.auth, Tool: name, Args: encoded, ClientName: "console"})
	if err != nil {
		return err
	}
	if resp.Outcome == dispatch.UnknownTool {
		return ErrNotFound
	}
	decoder := json.NewDecoder(bytes.NewReader(resp.JSON))
	decoder.UseNumber()
	if err := decoder.Decode(answer); err != nil || resp.Outcome == dispatch.OK {
		return err
	}
	if err := resp.Fault(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	var body struct{ Error string }
	if err := json.Unmarshal(resp.JSON, &body); err != nil {
		return err
	}
	return &Refusal{resp.Outcome, body.Error, resp.Class, resp.Problems}
}

// A stored record is the answer of get.
type stored struct {
	Value  record
	Frozen bool

	// Barred names the actions that a rule would refuse.
	Barred []string

	// These come only if the history was asked for.
	Deleted     bool
	History     []storedEntry
	MoreHistory bool `json:"more_history"`
}

func (cl *Client) get(ctx context.Context, m *Model, args arguments) (s stored, err error) {
	err = cl.call(ctx, m.Name+"__get", args, &s)
	if refusal, ok := errors.AsType[*Refusal](err); ok && (len(refusal.problems) > 0 || refusal.Outcome == dispatch.Denied) {
		err = ErrNotFound
	}
	return s, err
}

type filter struct {
	Field string `json:"field"`
	Op    string `json:"op"`
	Value any    `json:"value"`
}

func orderBy(field, dir string) []arguments { return []arguments{{"field": field, "dir": dir}} }

// find counts nothing, as that would read every match.
func (cl *Client) find(ctx context.Context, m *Model, args arguments) ([]record, error) {
	command := "__list"
	if args["text"] != nil {
		command, args["total"] = "__search", false
	}
	var answer struct{ Value []record }
	err := cl.ask(ctx, "the search", m.Name+command, args, &answer)
	return answer.Value, err
}
