package gateway_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// A mill is a bank with one more tool. mill__grind has a trial, which it puts off for
// a contained agent, and updates as many rows as its argument "rows" says.
type mill struct {
	*bank

	mu       sync.Mutex
	target   string
	starters []tool.TrialStarter
	approval *tool.Approval
	trying   func(*tool.Effect) error // is called within each trial that is not put off
}

func eachMill(t *testing.T, settings gateway.Config, test func(m *mill)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) { test(newMill(t, cfg, settings)) })
}

func newMill(t testing.TB, cfg store.Config, settings gateway.Config) *mill {
	m := &mill{bank: newBank(t, cfg, settings), target: "staging", trying: func(*tool.Effect) error { return nil }}
	catalog := m.offer(func(*tool.Tool) bool { return true })
	catalog.Tools = append(catalog.Tools, newTool("mill__grind", tool.Write, m.grind))
	m.catalog.Store(catalog)
	m.write(func(tx *store.Tx) error { tx.Invalidate(); return nil })
	return m
}

func (m *mill) grind(_ context.Context, call tool.Call) (tool.Step, error) {
	number, _ := call.Args["rows"].(json.Number)
	rows, _ := number.Int64()
	return tool.Step{
		Hold: &tool.Hold{Rule: "grinding", Reason: "grinding needs approval"}, Approvers: []string{"bank.approver"},
		Trial: func(_ context.Context, by tool.TrialStarter) (tool.Effect, error) {
			m.mu.Lock()
			m.starters = append(m.starters, by)
			m.mu.Unlock()
			if by == tool.ByContainedAgent {
				return tool.Effect{Summary: "Grind", Target: m.target, AwaitsTrial: true, Warning: "It reaches a trigger.", Witness: "untried"}, nil
			}
			effect := m.effect(rows)
			err := m.trying(&effect)
			return effect, err
		},
		Run: func(_ context.Context, scope tool.Scope) (tool.Result, error) {
			m.approval = scope.Approval
			if err := m.running(); err != nil {
				return tool.Result{}, err
			}
			if w := scope.Approval.Witness; w != "untried" && w != m.effect(rows).Witness {
				return tool.Result{}, &tool.Error{Class: tool.ClassConflict, Message: "the sacks have changed", Problems: []tool.Problem{{Message: "sack 7 now holds spelt"}}}
			}
			m.wired.Add(1)
			return tool.Result{Link: call.Text("link")}, nil
		},
	}, nil
}

func (m *mill) effect(rows int64) tool.Effect {
	witness := fmt.Sprint("version ", m.version.Load())
	return tool.Effect{
		Summary: fmt.Sprintf("Grind %d sacks", rows), Target: m.target, Undoable: true, Witness: witness, Evidence: []byte("evidence of " + witness),
		Sample: &tool.Table{Columns: []string{"id"}, Rows: [][]string{{"sampled"}}},
		Tables: []tool.TableChange{{
			Table: "sacks", Cause: tool.CauseWrite, Updated: rows, Columns: []string{"id", "holds", "farm"}, Key: []string{"id"},
			Rows: func(yield func(tool.RowChange) bool) {
				for i := range int(rows) {
					id, farm := new(strconv.Itoa(i+1)), new(strings.Repeat("Hill Farm ", 10))
					if !yield(tool.RowChange{Before: []*string{id, new("wheat"), farm}, After: []*string{id, new("flour"), farm}, Changed: []int{1}}) {
						return
					}
				}
			},
		}},
	}
}

func (m *mill) propose(rows int) string {
	m.Helper()
	return m.hold("mill__grind", fmt.Sprintf(`{"rows":%d}`, rows))
}

func (m *mill) contain() { m.call(m.agent, "help__read", `{}`) }

func (m *mill) trial(plan string) answer { return m.post(m.approver, "/api/plans/"+plan+"/trial", "") }

// trials counts those that were not put off.
func (m *mill) trials() (n int) {
	for _, by := range m.starters {
		if by != tool.ByContainedAgent {
			n++
		}
	}
	return n
}

func (m *mill) parts(kind string) int64 {
	return m.count(`plan_parts WHERE kind LIKE '` + cmp.Or(kind, "%") + `'`)
}

// press sends the form of a page.
func (r reader) press(path string, fields url.Values) string {
	r.Helper()
	form := url.Values{"csrf": r.find(path, `name="csrf" value="([^"]+)"`)[:1]}
	maps.Copy(form, fields)
	return strings.Join(strings.Fields(html.UnescapeString(r.submit(path, form))), " ")
}
