package gateway_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func TestEveryRowOfALargePlanCanBeRead(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		const total = 20_000 // more than one batch of parts
		plan := m.propose(total)
		path := "/api/plans/" + plan + "/rows"
		for query, want := range map[string][2]int{
			"": {0, 100}, "?limit=&offset=": {0, 100}, "?offset=777&limit=10000": {777, 10_000}, "?offset=19999": {19_999, 1},
			"?offset=20000": {total, 0}, "?offset=9223372036854775807": {1<<63 - 1, 0},
		} {
			var page struct {
				Total, Offset int
				Rows          []struct{ After struct{ ID string } }
			}
			m.must(json.Unmarshal([]byte(m.get(m.approver, path+query).body), &page))
			same(m.rig, [3]int{page.Total, page.Offset, len(page.Rows)}, [3]int{total, want[0], want[1]})
			for i, row := range page.Rows {
				same(m.rig, row.After.ID, strconv.Itoa(want[0]+i+1))
			}
		}
		for _, query := range []string{"limit=0", "limit=10001", "limit=many", "offset=-1", "offset=1.5"} {
			m.want(m.get(m.approver, path+"?"+query), 400, "must be a whole number")
		}

		ann, page := m.reader("ann"), "/approvals/"+plan
		m.contains(ann.text(page), "20,000 updated", "Rows 1 to 50 of 20,000", "id = 50", "Runs on staging")
		m.lacks(ann.text(page), "sampled")
		m.contains(ann.text(page+"?offset=19990"), "Rows 19,991 to 20,000 of 20,000", "id = 20000")
		same(m.rig, fmt.Sprint(ann.find(page+"?offset=50", `rel="(?:prev|next)" href="[^?]+([^"]+)"`)), "[?offset=0#rows ?offset=100#rows]")
		same(m.rig, strings.Count(ann.open(page+"/rows.csv"), "\n"), 1+2*total)

		parts := m.parts("")
		same(m.rig, m.propose(total), plan)
		same(m.rig, m.parts(""), parts)
		var stored []byte
		m.must(m.store.QueryRow(m.Context(), `SELECT content FROM plan_parts WHERE kind = 'rows' AND start = 0`).Scan(&stored))
		m.lacks(string(stored)+m.auditLog()+m.log.String(), "wheat")
	})
}

func TestRowsKeepTheirValuesInEachForm(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		long := strings.Repeat("so on ", 100)
		m.trying = func(e *tool.Effect) error {
			e.Statements = []tool.Statement{{Text: "first statement"}, {Text: "second statement", Params: []json.RawMessage{[]byte(`"a parameter"`)}}}
			e.Tables = []tool.TableChange{
				{Table: "log", Statement: 1, Cause: tool.CauseTrigger, Inserted: 3, Note: "The role can't read it."},
				{
					Table: "sacks", Statement: 1, Cause: tool.CauseWrite, Updated: 3, Columns: []string{"z", "a"}, Key: []string{"z"}, NotCompared: []string{"a"},
					Rows: slices.Values([]tool.RowChange{
						{Before: []*string{new("1"), nil}, After: []*string{new("1"), new("NULL")}, Changed: []int{1}},
						{Before: []*string{new("2"), new("***")}, After: []*string{new("2"), new("***")}, Changed: []int{1}},
						{Before: []*string{new("3"), new(long + "old")}, After: []*string{new("3"), new(long + "new")}, Changed: []int{1}},
					}),
				},
				{
					Table: "bins", Statement: 2, Cause: tool.CauseCascade, Inserted: 1, Deleted: 1, Columns: []string{"a", "=b"},
					Rows: slices.Values([]tool.RowChange{{Before: []*string{new(""), new(`\N`)}}, {After: []*string{new("=1+1"), new("<b>x</b>")}}}),
				},
			}
			return nil
		}
		plan, ann := m.propose(0), m.reader("ann")
		m.want(m.get(m.approver, "/api/plans/"+plan+"/rows"), 200, `{"total":5,"offset":0,"limit":100,"rows":[`+
			`{"table":"sacks","statement":1,"cause":"write","action":"update","before":{"z":"1","a":null},"after":{"z":"1","a":"NULL"},"changed":["a"]},`,
			long+"new", `"cause":"cascade","action":"delete","before":{"a":"","=b":"\\N"},"after":null}`, `"action":"insert","before":null`)
		same(m.rig, strings.ReplaceAll(ann.open("/approvals/"+plan+"/rows.csv"), long, "…"), "\ufeff"+`_row,_table,_statement,_cause,_action,_image,_changed,z,a,'=b
1,sacks,1,write,update,before,a,1,\N,
1,sacks,1,write,update,after,a,1,NULL,
2,sacks,1,write,update,before,a,2,***,
2,sacks,1,write,update,after,a,2,***,
3,sacks,1,write,update,before,a,3,…old,
3,sacks,1,write,update,after,a,3,…new,
4,bins,2,cascade,delete,before,,,,\\N
5,bins,2,cascade,insert,after,,,'=1+1,<b>x</b>
`)
		m.contains(ann.text("/approvals/"+plan), "second statement", "a parameter", "log by a trigger of statement 1 3 inserted", "The role can't read it.",
			"Not compared: the time, chance or new key in a", "NULL → 'NULL'", "changed, under a mask", "bins by a cascade of statement 2", "<b>x</b>")
		m.contains(ann.open("/approvals/"+plan), `<span class="differs">old</span>`, `<span class="differs">new</span>`, long+"new", `<i class="no-value">empty</i>`)
	})
}

func TestOnlyThoseWhoDecideSeeRows(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		plan, owner := m.propose(2), m.signIn("owner")
		path := "/api/plans/" + plan
		m.want(m.get(m.agent, path+"/rows"), 403)
		m.want(m.get(owner, path+"/rows"), 403, "bank.approver")
		m.want(m.get(m.person("sam", "test.user"), path+"/rows"), 404)
		seen := m.get(owner, path).body + m.reader("owner").text("/approvals/"+plan) + m.outcome(plan)
		for _, hidden := range []string{"wheat", "sampled", "staging", "evidence"} {
			m.lacks(seen, hidden)
		}
		download := httptest.NewRequest(http.MethodGet, "/approvals/"+plan+"/rows.csv", nil)
		download.AddCookie(m.reader("owner").cookie)
		m.want(m.send(download, ""), 403, "bank.approver")
	})
}

func TestEvidenceReachesTheRunAndEndsWithThePlan(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		evidence := bytes.Repeat([]byte("\xff\x00 proof"), 100_000)
		m.trying = func(e *tool.Effect) error { e.Evidence = evidence; return nil }
		failWith := func(err error) func(string) {
			return func(plan string) { m.running = func() error { return err }; m.approve(plan) }
		}
		for i, c := range []struct {
			state string
			end   func(plan string)
		}{
			{"approved", failWith(nil)},
			{"failed", failWith(&tool.Error{Class: "jam"})},
			{"unknown", failWith(&tool.Error{Class: tool.ClassUncertain})},
			{"rejected", func(plan string) { m.post(m.approver, "/api/reject/"+plan, "") }},
			{"expired", func(string) { m.clock.Advance(7 * day); m.sweep() }},
			{"cancelled", func(string) {
				m.write(func(tx *store.Tx) error { return m.identity.Revoke(m.Context(), tx, identity.Operator, m.agentID) })
				m.sweep()
			}},
		} {
			plan := m.propose(i + 1)
			m.sweep()
			same(m.rig, m.parts("evidence"), 4)
			c.end(plan)
			m.want(m.get(m.approver, "/api/plans/"+plan), 200, `"status":"`+c.state+`"`)
			same(m.rig, m.parts("evidence"), 0)
			m.want(m.get(m.approver, "/api/plans/"+plan+"/rows"), 200, "wheat")
		}
		same(m.rig, bytes.Equal(m.approval.Effect.Evidence, evidence), true)
		same(m.rig, m.approval.Effect.Tables[0].Updated, 3)
		m.clock.Advance(30 * day)
		m.sweep()
		same(m.rig, m.parts(""), 0)
	})
}

func TestNoPartsStayWithoutAPlan(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		replaced := m.propose(1)
		m.version.Add(1)
		fresh := m.propose(1)
		m.contains(m.outcome(replaced), "cancelled")
		m.contains(m.reader("ann").text("/approvals/"+replaced), "sampled")
		same(m.rig, m.parts(""), 2)

		large := new(strings.Repeat("x", 5<<20))
		endWith := func(last func() tool.RowChange) {
			m.trying = func(e *tool.Effect) error {
				e.Tables[0].Rows = func(yield func(tool.RowChange) bool) {
					_ = yield(tool.RowChange{After: []*string{large, nil, nil}}) && yield(last())
				}
				return nil
			}
			m.want(m.post(m.agent, "/api/mill/grind", `{"rows":2}`), 500)
		}
		endWith(func() tool.RowChange { return tool.RowChange{After: []*string{nil}} })
		m.contains(m.log.String(), "does not fit its 3 columns")
		same(m.rig, m.parts(""), 2)

		// A panic, like a crash, leaves them to the sweep, which can't yet tell them from those of a plan to come.
		endWith(func() tool.RowChange { panic("jam") })
		m.sweep()
		same(m.rig, m.parts(""), 3)
		m.clock.Advance(time.Hour + time.Second)
		m.sweep()
		same(m.rig, m.parts(""), 2)
		m.want(m.approve(fresh), 200)
	})
}

func BenchmarkProposingRows(b *testing.B) {
	m := newMill(b, store.Config{URL: "sqlite://" + filepath.Join(b.TempDir(), "gatehouse.db")}, gateway.Config{})
	b.ReportAllocs()
	for b.Loop() {
		m.version.Add(1)
		m.propose(10_000)
	}
}
