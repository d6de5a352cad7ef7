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
	"slices"
	"strconv"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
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
	Locale  recordapi.Locale

	dispatcher *dispatch.Dispatcher
	auth       access.Auth
}

type arguments = map[string]any

// Open asks the meta tool what the person may use.
func Open(ctx context.Context, dispatcher *dispatch.Dispatcher, auth access.Auth, metaTool string) (*Client, error) {
	cl := &Client{dispatcher: dispatcher, auth: auth}
	var meta struct {
		Value struct {
			Modules []Module
			recordapi.Locale
		}
	}
	err := cl.call(ctx, metaTool, arguments{}, &meta)
	cl.Modules, cl.Locale = meta.Value.Modules, meta.Value.Locale
	for _, m := range cl.models() {
		cl.complete(m.Fields)
		for _, a := range m.Actions {
			cl.complete(a.Inputs)
		}
	}
	cl.markCurrencies()
	return cl, err
}

// complete works out what the meta tool leaves unsaid of some fields.
func (cl *Client) complete(fields []*Field) {
	for _, f := range fields {
		f.Closed = f.Kind == recordapi.Ref && !f.Secret() && cl.Model(f.To) == nil
		f.Followed = slices.ContainsFunc(fields, func(other *Field) bool { return slices.Contains(other.Follows, f.Name) })
		f.companyCurrency = cl.Locale.Currency
	}
}

func (cl *Client) models() (all []*Model) {
	for _, module := range cl.Modules {
		all = append(all, module.Models...)
	}
	return all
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

	// Barred names the actions that a rule would refuse, and BarredBy has those rules.
	Barred   []string
	BarredBy map[string]string `json:"barred_by"`

	// These come only if the history was asked for.
	Deleted     bool
	History     []storedEntry
	MoreHistory bool `json:"more_history"`
}

func (cl *Client) get(ctx context.Context, m *Model, args arguments) (s stored, err error) {
	err = cl.call(ctx, m.Name+"__get", m.withNames(args), &s)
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
	err := cl.ask(ctx, "the search", m.Name+command, m.withNames(args), &answer)
	return answer.Value, err
}

// findByID keeps the order of the ids, and passes over those that it doesn't find.
func (cl *Client) findByID(ctx context.Context, m *Model, ids []string) (found []record, err error) {
	ids = distinct(ids)
	byID := map[string]record{}
	for some := range slices.Chunk(ids, maxLimit) {
		records, err := cl.find(ctx, m, arguments{"filter": []filter{{"id", "in", some}}, "limit": maxLimit})
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			byID[r.id()] = r
		}
	}
	for _, id := range ids {
		if r, ok := byID[id]; ok {
			found = append(found, r)
		}
	}
	return found, nil
}

func distinct(ids []string) (each []string) {
	seen := map[string]bool{}
	for _, id := range ids {
		if !seen[id] {
			seen[id], each = true, append(each, id)
		}
	}
	return each
}

// SingleID is the id of a single model's record.
func (cl *Client) SingleID(ctx context.Context, m *Model) (string, error) {
	s, err := cl.get(ctx, m, arguments{})
	return s.Value.id(), err
}
