package providertest

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// An undoingCounter is a counter with a Trial and an undo. It has at most one flaw,
// which is named by the words that must report it.
type undoingCounter struct {
	*counter
	has          string
	transactions []bool
}

func newUndoingCounter(s *store.Store, flaw string) Subject {
	c := &undoingCounter{counter: newCounter(s), has: flaw}
	c.flaw = func(_ tool.Call, step *tool.Step) {
		step.Preview, step.Trial = nil, c.trial
		step.Run = func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
			undo := tool.Undo{Summary: "Add one", Images: []byte(strconv.Itoa(c.n + 1))}
			switch flaw {
			case "keeps no Images":
				undo.Images, undo.Refusal = nil, "It is for good."
			case "either Images or a Refusal":
				undo.Refusal = "It is for good."
			case "Keep more than once":
				_ = scope.Journal.Keep(ctx, undo)
			}
			return tool.Result{}, c.commit(ctx, scope, undo, 1, flaw == "Run after an error of Keep")
		}
	}
	subject := c.subject()
	subject.Provider, subject.Calls = c, slices.Repeat(subject.Calls, 2)
	return subject
}

func (c *undoingCounter) trial(_ context.Context, by tool.TrialStarter) (tool.Effect, error) {
	table := tool.TableChange{Table: "count", Inserted: 1, Columns: []string{"n"}, Rows: slices.Values([]tool.RowChange{{After: []*string{nil}}})}
	switch {
	case c.has == "Trial changes data" && by == tool.ByContainedAgent:
		c.n++
	case c.has == "not as many as are counted":
		table.Inserted++
	case c.has == "one value for each":
		table.Columns = nil
	}
	return tool.Effect{Summary: "Add one", Undoable: true, AwaitsTrial: c.has == "still AwaitsTrial", Tables: []tool.TableChange{table}}, nil
}

func (c *undoingCounter) commit(ctx context.Context, scope tool.Scope, undo tool.Undo, add int, heedless bool) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	undo.Transaction = strconv.Itoa(len(c.transactions))
	err := scope.Journal.Keep(ctx, undo)
	if c.transactions = append(c.transactions, err == nil); err == nil || heedless {
		c.n += add
	}
	return err
}

func (c *undoingCounter) PrepareUndo(_ context.Context, _ tool.Caller, after []byte) (tool.Step, error) {
	check := func() error {
		if strconv.Itoa(c.n) != string(after) && c.has != "a second undo" || c.has == "the undo fails" {
			return &tool.Error{Class: tool.ClassConflict, Message: "the count has changed"}
		}
		return nil
	}
	return tool.Step{
		Preview: func(context.Context) (tool.Effect, error) {
			if c.has == "its Preview changes data" {
				c.n++
			}
			return tool.Effect{Summary: "Take one away"}, check()
		},
		Run: func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
			if err := check(); err != nil {
				return tool.Result{}, err
			}
			add := -1
			if c.has == "does not restore" {
				add = -2
			}
			return tool.Result{}, c.commit(ctx, scope, tool.Undo{}, add, c.has == "the undo, after an error of Keep")
		},
	}, nil
}

func (c *undoingCounter) Committed(_ context.Context, _ []byte, transaction string) (bool, error) {
	i, err := strconv.Atoi(transaction)
	return c.transactions[i] && !strings.HasPrefix(c.has, "not true") || c.has == "that was rolled back", err
}

func TestASoundUndoerPasses(t *testing.T) {
	Run(t, func(s *store.Store) Subject { return newUndoingCounter(s, "") })
}

func TestEachFlawOfAnUndoerIsFound(t *testing.T) {
	s := openStore(t)
	for _, flaw := range []string{
		"Trial changes data", "still AwaitsTrial", "not as many as are counted", "one value for each",
		"keeps no Images", "either Images or a Refusal", "Keep more than once", "Run after an error of Keep",
		"not true for a write", "not true for an undo", "that was rolled back",
		"its Preview changes data", "the undo fails", "does not restore", "the undo, after an error of Keep", "a second undo",
	} {
		if got := strings.Join(check(t.Context(), s, newUndoingCounter(s, flaw)), "\n"); !strings.Contains(got, flaw) {
			t.Errorf("%q is not among the breaches:\n%s", flaw, got)
		}
	}
}
