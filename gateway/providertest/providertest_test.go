package providertest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// A counter is a provider that keeps the contract, until a test gives it a flaw.
type counter struct {
	store   *store.Store
	n       int
	add     *tool.Tool
	catalog func() (*tool.Catalog, error)
	flaw    func(tool.Call, *tool.Step)
}

func (*counter) Name() string                                     { return "counter" }
func (c *counter) Catalog(context.Context) (*tool.Catalog, error) { return c.catalog() }

func newCounter(s *store.Store) *counter {
	c := &counter{store: s, flaw: func(tool.Call, *tool.Step) {}}
	c.add = &tool.Tool{
		Name: "counter__add", Title: "Add", Description: "Adds one.", Access: tool.Access{Groups: []string{"counter.user"}, Kind: tool.Write},
		Input:   json.RawMessage(`{"type":"object","properties":{"note":{},"intent":` + tool.IntentSchema + `}}`),
		Prepare: c.prepare,
	}
	catalog := &tool.Catalog{Tools: []*tool.Tool{c.add}, Groups: []tool.Group{{Name: "counter.user", Description: "Count"}}}
	c.catalog = func() (*tool.Catalog, error) { return catalog, nil }
	return c
}

func (c *counter) prepare(_ context.Context, call tool.Call) (tool.Step, error) {
	step := tool.Step{
		Writes: true, Facts: tool.Facts{Intent: call.Text("intent")},
		Preview: func(context.Context) (tool.Effect, error) {
			return tool.Effect{Summary: "Add one", Witness: fmt.Sprint(c.n)}, nil
		},
		Run: func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
			if scope.Approval != nil && scope.Approval.Witness != fmt.Sprint(c.n) {
				return tool.Result{}, &tool.Error{Class: tool.ClassConflict, Message: "the count has changed"}
			} else if ctx.Err() != nil {
				return tool.Result{}, ctx.Err()
			}
			c.n++
			return tool.Result{JSON: []byte(`{"by":"Ada"}`), Personal: []tool.Span{{Start: 6, End: 11, Field: "name"}}}, nil
		},
	}
	c.flaw(call, &step)
	return step, nil
}

func (c *counter) subject() Subject {
	return Subject{Provider: c, Calls: []Call{{"counter__add", `{}`}}, Data: func() string { return fmt.Sprint(c.n) }}
}

func TestASoundProviderPasses(t *testing.T) {
	Run(t, func(s *store.Store) Subject { return newCounter(s).subject() })
}

func TestEachFlawIsFound(t *testing.T) {
	inStep := func(flaw func(*counter, *tool.Step)) func(*counter) {
		return func(c *counter) { c.flaw = func(_ tool.Call, step *tool.Step) { flaw(c, step) } }
	}
	inRun := func(flaw func(*context.Context, *tool.Scope), after func(*tool.Result)) func(*counter) {
		return inStep(func(_ *counter, step *tool.Step) {
			run := step.Run
			step.Run = func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
				flaw(&ctx, &scope)
				result, err := run(ctx, scope)
				after(&result)
				return result, err
			}
		})
	}
	inResult := func(flaw func(*tool.Result)) func(*counter) {
		return inRun(func(*context.Context, *tool.Scope) {}, flaw)
	}
	inPreview := func(flaw func(*counter) tool.Effect) func(*counter) {
		return inStep(func(c *counter, step *tool.Step) {
			step.Preview = func(context.Context) (tool.Effect, error) { return flaw(c), nil }
		})
	}
	tailor := func(flaw func(*tool.Tool, tool.Caller)) func(*counter) {
		return func(c *counter) {
			c.add.Tailor = func(caller tool.Caller) *tool.Tool {
				own := *c.add
				flaw(&own, caller)
				return &own
			}
		}
	}
	previews := 0
	s := openStore(t)
	for want, flaw := range map[string]func(*counter){
		"Catalog fails":   func(c *counter) { c.catalog = func() (*tool.Catalog, error) { return nil, errors.New("lost") } },
		"another pointer": func(c *counter) { c.catalog = func() (*tool.Catalog, error) { return &tool.Catalog{}, nil } },
		"needs a title":   func(c *counter) { c.add.Title = "" },
		"names no group":  func(c *counter) { c.add.Access.Groups = nil },
		"kind is Read":    func(c *counter) { c.add.Access.Kind = tool.Read },
		"Refuse fails":    func(c *counter) { c.add.Refuse = func(tool.Denial, string) any { return "no" } },
		"Advise fails": func(c *counter) {
			c.add.Advise = func(call tool.Call) []string { return []string{call.Args["note"].(string)} }
		},
		"Recall changes data": func(c *counter) {
			c.add.Recall = func(_ context.Context, _ tool.Call, kept tool.Result) (tool.Result, error) { c.n++; return kept, nil }
		},
		"modifies the arguments": func(c *counter) { c.flaw = func(call tool.Call, _ *tool.Step) { delete(call.Args, "intent") } },
		"optional arguments are null": func(c *counter) {
			c.flaw = func(call tool.Call, step *tool.Step) {
				if _, sent := call.Args["note"]; sent {
					step.Denial = &tool.Denial{Rule: "note", Reason: "a note must be text"}
				}
			}
		},
		"changes the name": tailor(func(t *tool.Tool, _ tool.Caller) { t.Name += "2" }),
		"same rights":      tailor(func(t *tool.Tool, caller tool.Caller) { t.Description = caller.User }),
		"Prepare fails":    inStep(func(*counter, *tool.Step) { panic("lost") }),
		"Prepare changes data": inStep(func(c *counter, _ *tool.Step) {
			_, _ = c.store.Exec(t.Context(), `UPDATE chain SET generation = generation + 1`)
		}),
		"neither Run":                 inStep(func(_ *counter, s *tool.Step) { s.Run = nil }),
		"needs a Preview":             inStep(func(_ *counter, s *tool.Step) { s.Preview = nil }),
		"without Writes changes data": inStep(func(_ *counter, s *tool.Step) { s.Writes = false }),
		"Facts.Intent":                inStep(func(_ *counter, s *tool.Step) { s.Facts.Intent = "" }),
		"Facts.Attempt":               inStep(func(_ *counter, s *tool.Step) { s.Facts.Attempt = 1 }),
		"a Hold needs":                inStep(func(_ *counter, s *tool.Step) { s.Hold = &tool.Hold{} }),
		"the write changes nothing": inStep(func(_ *counter, s *tool.Step) {
			s.Run = func(context.Context, tool.Scope) (tool.Result, error) { return tool.Result{}, nil }
		}),
		"Preview changes data": inPreview(func(c *counter) tool.Effect { c.n++; return tool.Effect{Summary: "Add"} }),
		"no Summary":           inPreview(func(*counter) tool.Effect { return tool.Effect{} }),
		"Witness differs": inPreview(func(*counter) tool.Effect {
			previews++
			return tool.Effect{Summary: "Add", Witness: fmt.Sprint(previews)}
		}),
		"must return ClassConflict":  inRun(func(_ *context.Context, scope *tool.Scope) { scope.Approval = nil }, func(*tool.Result) {}),
		"cancelled context changes":  inRun(func(ctx *context.Context, _ *tool.Scope) { *ctx = t.Context() }, func(*tool.Result) {}),
		"not one valid object":       inResult(func(r *tool.Result) { r.JSON = []byte(`"Ada"`) }),
		"must lie within one string": inResult(func(r *tool.Result) { r.Personal = []tool.Span{{Start: 0, End: 1, Field: "name", InText: true}} }),
		"all of its Blocks":          inResult(func(r *tool.Result) { r.Blocks = "/by" }),
		"Preview fails": inStep(func(c *counter, s *tool.Step) {
			c.add.Egress, s.Writes = true, false
			s.Preview = func(context.Context) (tool.Effect, error) { return tool.Effect{}, errors.New("lost") }
		}),
		"must be one string": inResult(func(r *tool.Result) { r.Personal = []tool.Span{{Start: 7, End: 10, Field: "name"}} }),
	} {
		c := newCounter(s)
		flaw(c)
		if got := strings.Join(check(t.Context(), s, c.subject()), "\n"); !strings.Contains(got, want) {
			t.Errorf("%q is not among the breaches:\n%s", want, got)
		}
	}
}
