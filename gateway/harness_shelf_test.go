package gateway_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// A shelf is a rig with tools that set a slot to a value, and can undo that.
// shelf__inside writes to the store, and shelf__outside to an outside system. With
// "hold" a call is held, with "refuse" it can't be undone, and with "group" it
// has other approvers. With "erase" it only erases the write of that audit id.
type shelf struct {
	*rig
	cfg     store.Config
	catalog *tool.Catalog

	// The agent belongs to owner. The approver is ann, in shelf.approver.
	agentID, agent, approver string

	// mu is the outside system's lock on its slots.
	mu    sync.Mutex
	slots map[string]string

	transactions atomic.Int64
	committed    sync.Map // a transaction's id → bool, once it has ended

	// commit stands for COMMIT, which it sends by calling apply.
	commit func(apply func()) error

	// blind has an undo run without a look at the slot, and silent has Committed fail.
	blind, silent atomic.Bool
}

type shelfImages struct {
	Slot, Before, After string
	Inside              bool
}

func (*shelf) Name() string                                     { return "shelf" }
func (s *shelf) Catalog(context.Context) (*tool.Catalog, error) { return s.catalog, nil }

func eachShelf(t *testing.T, settings gateway.Config, test func(s *shelf)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) { test(newShelf(t, cfg, settings)) })
}

func newShelf(t testing.TB, cfg store.Config, settings gateway.Config) *shelf {
	s := &shelf{cfg: cfg, slots: map[string]string{}, commit: commitWell}
	s.catalog = &tool.Catalog{
		Groups: []tool.Group{{Name: "shelf.approver"}, {Name: "shelf.manager"}},
		Tools:  []*tool.Tool{newTool("shelf__inside", tool.Write, s.prepare(true)), newTool("shelf__outside", tool.Write, s.prepare(false))},
	}
	s.rig = s.start(t, &storetest.Clock{}, settings)
	s.addOwner()
	s.exec(`CREATE TABLE slots (slot TEXT PRIMARY KEY, value TEXT NOT NULL)`)
	s.agentID, s.agent = s.issue("owner", "test.user")
	s.approver = s.person("ann", "shelf.approver")
	return s
}

func commitWell(apply func()) error {
	apply()
	return nil
}

// start adds a gateway on the shelf's store. Its tool mail__send can't undo.
func (s *shelf) start(t testing.TB, clock *storetest.Clock, settings gateway.Config) *rig {
	settings.Providers, settings.RatePerMinute = []tool.Provider{s}, 1e9
	send := newTool("mail__send", tool.Write, func(ctx context.Context, call tool.Call) (tool.Step, error) {
		step, err := echoArgs(ctx, call)
		step.Writes, step.Approvers = true, []string{"shelf.approver"}
		return step, err
	})
	return newRig(t, s.cfg, clock, settings, send, newTool("undo__list", tool.Read, echoArgs))
}

func (s *shelf) prepare(inside bool) prepareFunc {
	return func(_ context.Context, call tool.Call) (tool.Step, error) {
		slot, value := call.Text("slot"), call.Text("value")
		step := tool.Step{Writes: true, InStore: inside, Approvers: []string{"shelf.approver"}, Facts: tool.Facts{Intent: call.Text("intent")}}
		if call.Args["hold"] != nil {
			step.Hold = &tool.Hold{Rule: "shelf", Reason: "it needs approval"}
		}
		if group := call.Text("group"); group != "" {
			step.Approvers = []string{group}
		}
		step.Run = func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
			if erased := call.Text("erase"); erased != "" {
				return tool.Result{Erased: &tool.Erasure{AuditIDs: []string{erased}}}, nil
			}
			return s.set(ctx, scope, slot, value, func(before string) (*tool.Undo, error) {
				if before == value {
					return nil, nil
				}
				undo := &tool.Undo{Summary: "Set the slot " + slot, Lifetime: 7 * day, Refusal: call.Text("refuse")}
				if undo.Refusal == "" {
					undo.Images = []byte(marshal(shelfImages{slot, before, value, inside}))
				}
				return undo, nil
			})
		}
		return step, nil
	}
}

// set is a write's transaction. A nil Undo ends it with nothing changed.
func (s *shelf) set(ctx context.Context, scope tool.Scope, slot, value string, check func(before string) (*tool.Undo, error)) (tool.Result, error) {
	result := tool.Result{JSON: fmt.Appendf(nil, `{"auditId":%q}`, scope.AuditID)}
	var before string
	if tx, inside := scope.Tx.(*store.Tx); inside {
		before = readSlot(ctx, tx, slot)
	} else {
		s.mu.Lock()
		defer s.mu.Unlock()
		before = s.slots[slot]
	}
	undo, err := check(before)
	if undo == nil {
		return result, err
	}
	result.RowsAffected = 1
	if scope.Tx != nil {
		_, err := scope.Tx.Exec(ctx, `INSERT INTO slots VALUES ($1, $2) ON CONFLICT (slot) DO UPDATE SET value = $2`, slot, value)
		return result, errors.Join(err, scope.Journal.Keep(ctx, *undo), s.commit(func() {}))
	}
	undo.Transaction = strconv.FormatInt(s.transactions.Add(1), 10)
	defer s.committed.LoadOrStore(undo.Transaction, false)
	if err := scope.Journal.Keep(ctx, *undo); err != nil {
		return result, err
	}
	return result, s.commit(func() {
		s.slots[slot] = value
		s.committed.Store(undo.Transaction, true)
	})
}

func readSlot(ctx context.Context, r store.Reader, slot string) (value string) {
	_ = r.QueryRow(ctx, `SELECT value FROM slots WHERE slot = $1`, slot).Scan(&value) // then it is empty
	return value
}

func (s *shelf) PrepareUndo(_ context.Context, _ tool.Caller, encoded []byte) (tool.Step, error) {
	var images shelfImages
	err := json.Unmarshal(encoded, &images)
	check := func(now string) (*tool.Undo, error) {
		if now != images.After && !s.blind.Load() {
			problems := []tool.Problem{{Message: "the slot " + images.Slot + " is now " + now}}
			return nil, &tool.Error{Class: tool.ClassConflict, Message: "a row has changed since", Problems: problems}
		}
		return &tool.Undo{}, nil
	}
	return tool.Step{
		InStore: images.Inside,
		Preview: func(context.Context) (tool.Effect, error) {
			row := tool.RowChange{Before: []*string{&images.Slot, &images.After}, After: []*string{&images.Slot, &images.Before}, Changed: []int{1}}
			_, err := check(s.value(images.Slot))
			return tool.Effect{Summary: "Put back the slot " + images.Slot, Tables: []tool.TableChange{{
				Table: "slots", Cause: tool.CauseWrite, Updated: 1, Columns: []string{"slot", "value"}, Key: []string{"slot"}, Rows: slices.Values([]tool.RowChange{row}),
			}}}, err
		},
		Run: func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
			return s.set(ctx, scope, images.Slot, images.Before, check)
		},
	}, err
}

func (s *shelf) Committed(_ context.Context, _ []byte, transaction string) (bool, error) {
	committed, ended := s.committed.Load(transaction)
	if !ended || s.silent.Load() {
		return false, errors.New("it can't be told yet")
	}
	return committed.(bool), nil
}

// value is that of a slot, which only one of the tools has written.
func (s *shelf) value(slot string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.slots[slot] + readSlot(s.Context(), s.store, slot)
}

// put has the agent set a slot, and returns the auditId. more is JSON members.
func (s *shelf) put(name, slot, value string, more ...string) string {
	s.Helper()
	args := fmt.Sprintf(`{"slot":%q,"value":%q`, slot, value)
	for _, member := range more {
		args += "," + member
	}
	a := s.call(s.agent, name, args+"}")
	if a.field("auditId") == "" {
		s.Fatalf("no auditId: %s", a.body)
	}
	return a.field("auditId")
}

func (s *shelf) undo(id string) answer { return s.post(s.approver, "/api/undo/"+id, "") }

var shelfTools = []string{"shelf__inside", "shelf__outside"}
