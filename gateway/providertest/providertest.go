// Package providertest is the conformance suite for providers: it checks the
// rules of package tool that the gateway can't see from outside, such as that
// Prepare and Preview change nothing. Every provider should pass it.
package providertest

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// A Subject is a provider under test.
type Subject struct {
	Provider tool.Provider

	// Calls run in order, as an agent that holds every group, and each must
	// succeed. A write runs as if a person had approved it, and must change data.
	// Tools without a call are checked only as far as Prepare. At the end, the
	// writes that kept Images are undone, the last one first.
	Calls []Call

	// Data returns whatever the provider keeps outside the store, as text that is
	// the same for as long as the data is. It leaves out what changes by itself, such
	// as a sequence, and may be nil.
	Data func() string
}

// A Call is one use of a tool. Args is JSON.
type Call struct{ Tool, Args string }

// user is an administrator in the store, who owns the agent and approves its writes.
const user = "conformance"

// Run fails the test once for each rule that the provider breaks. setUp gets a
// new SQLite store, and needs no other server.
func Run(t *testing.T, setUp func(*store.Store) Subject) {
	t.Helper()
	s := openStore(t)
	for _, breach := range check(t.Context(), s, setUp(s)) {
		t.Error(breach)
	}
}

func openStore(t *testing.T) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), store.Config{URL: "sqlite://" + filepath.Join(t.TempDir(), "gatehouse.db")})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	err = s.Write(t.Context(), func(tx *store.Tx) error {
		return identity.New(s).AddUser(t.Context(), tx, identity.Operator, user, []string{tool.AdminGroup}, "")
	})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// A checker collects the breaches of one subject, each once.
type checker struct {
	Subject
	store    *store.Store
	breaches []string
	seen     map[string]bool
	writes   []write
}

func check(ctx context.Context, s *store.Store, subject Subject) []string {
	c := &checker{Subject: subject, store: s, seen: map[string]bool{}}
	if agent, view := c.checkCatalog(ctx); view != nil {
		for _, entry := range view.Tools {
			c.checkTool(ctx, agent, entry)
		}
		for _, call := range c.Calls {
			c.checkCall(ctx, agent, view, call)
		}
		c.checkUndos(ctx, tool.Caller{User: user, Groups: agent.Groups})
	}
	return c.breaches
}

func (c *checker) report(format string, args ...any) {
	if breach := fmt.Sprintf(format, args...); !c.seen[breach] {
		c.seen[breach], c.breaches = true, append(c.breaches, breach)
	}
}
