package gateway_test

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// actions lists those of the log's APPROVAL rows.
func (r *rig) actions() string {
	var actions []string
	for _, match := range regexp.MustCompile(`"action":"(\w+)","plan_id"`).FindAllStringSubmatch(r.auditLog(), -1) {
		actions = append(actions, match[1])
	}
	return strings.Join(actions, " ")
}

func TestAnApprovalRepeatsNoTrial(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		plan := m.propose(2)
		m.want(m.trial(plan), 409, "awaits no trial")
		m.want(m.approve(plan), 200)
		same(m.rig, fmt.Sprint(m.starters), fmt.Sprint([]tool.TrialStarter{tool.ByAgent}))
		same(m.rig, string(m.approval.Effect.Evidence), "evidence of version 0")
		m.contains(m.reader("ann").open("/approvals/"+plan), `<a href="/undo/`+plan+`">Undo…</a>`)
		m.lacks(m.reader("owner").open("/approvals/"+plan), "/undo/")
	})
}

func TestAnApproverStartsATrialOnce(t *testing.T) {
	eachMill(t, gateway.Config{FourEyes: true}, func(m *mill) {
		m.contain()
		plan, ann := m.propose(2), m.reader("ann")
		page, path := "/approvals/"+plan, "/api/plans/"+plan
		m.want(m.get(m.approver, path), 200, `"awaits_trial":true`, `"unchecked":true`)
		same(m.rig, fmt.Sprint(ann.find(page, `class="primary"[^>]*>([^<]+)`)), "[Run the trial]")
		m.want(m.post(m.agent, path+"/trial", ""), 403)
		m.want(m.post(m.signIn("owner"), path+"/trial", ""), 403, "bank.approver")
		m.want(m.post(m.person("sam", "test.user"), path+"/trial", ""), 404)
		m.setOwnerGroups("test.user", "bank.approver")
		m.want(m.post(m.signIn("owner"), path+"/trial", ""), 403, "GATEHOUSE_FOUR_EYES")
		m.target = "production"
		m.want(m.trial(plan), 409, "proposed for staging, and would now run on production")
		m.target = "staging"
		same(m.rig, m.trials(), 0)

		m.trying = func(*tool.Effect) error { return &tool.Error{Class: "23514", Message: "a sack would burst"} }
		m.want(m.trial(plan), 409, "the trial failed", "a sack would burst")
		m.trying = func(*tool.Effect) error {
			m.want(m.trial(plan), 409, "already running")
			m.contains(m.actions(), "trial_started refused trial_started refused trial_started")
			return nil
		}
		m.contains(ann.press(page, url.Values{"decision": {"trial"}}), "The trial ran", "Grind 2 sacks", "wheat", "This can be undone")
		m.lacks(ann.text(page)+ann.text("/approvals"), "unchecked")
		m.want(m.trial(plan), 409, "ann has already run")
		same(m.rig, m.propose(2), plan)
		m.want(m.get(m.approver, path), 200, `"status":"waiting"`, `"tried_by":"ann"`)
		m.want(m.approve(plan), 200)
		same(m.rig, m.approval.Witness, "version 0")
		same(m.rig, m.trials(), 2)
		m.contains(m.administrator().text("/audit?show=all"), "Trial started by ann", "Trial by ann ended")
	})
}

func TestAPlanThatAwaitsATrialCanRunUnchecked(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		m.contain()
		plan := m.propose(2)
		m.trying = func(*tool.Effect) error { m.want(m.approve(plan), 200); return nil }
		m.want(m.trial(plan), 409, "already approved")
		same(m.rig, m.approval.Effect.AwaitsTrial, true)
		same(m.rig, m.parts(""), 0)
		m.wantPaid(1)
	})
}

func TestATrialThatNeverEndedKeepsOthersOutForAWhile(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		m.contain()
		plan := m.propose(2)
		m.exec(`UPDATE plans SET trial_until = $1`, m.clock.Now().Add(time.Minute).UnixMilli())
		m.want(m.trial(plan), 409, "already running")
		m.clock.Advance(time.Minute)
		m.want(m.trial(plan), 200, `"summary":"Grind 2 sacks"`, `"updated":2`)

		plan = m.propose(3)
		m.exec(`UPDATE plans SET trial_until = $1`, m.clock.Now().Add(time.Minute).UnixMilli())
		m.clock.Advance(-time.Hour)
		m.want(m.trial(plan), 200, `"updated":3`)
	})
}

func TestARetryReplacesATriedPlanOnlyAfterAConflict(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		triedByAgent := m.propose(1)
		m.contain()
		triedByAnn := m.propose(2)
		m.want(m.trial(triedByAnn), 200)
		m.version.Add(1)
		for i, plan := range []string{triedByAgent, triedByAnn} {
			same(m.rig, m.propose(i+1), plan)
			m.want(m.approve(plan), 409)
			fresh := m.propose(i + 1)
			m.contains(m.outcome(plan), "cancelled", fresh)
			m.want(m.trial(fresh), 200)
			m.want(m.approve(fresh), 200)
		}
		moved := m.propose(3)
		m.target = "production"
		fresh := m.propose(3)
		m.contains(m.outcome(moved), "cancelled", fresh)
	})
}

func TestARetryFindsAPlanByItsFormerWitness(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		plan := m.propose(1)
		m.trying = func(e *tool.Effect) error { e.Witness, e.FormerWitness = "wider", e.Witness; return nil }
		same(m.rig, m.propose(1), plan)
		m.version.Add(1)
		fresh := m.propose(1)
		m.contains(m.outcome(plan), "cancelled", fresh)
	})
}

func TestARetryThatMeetsLocksFindsItsPlan(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		plan := m.propose(1)
		m.trying = func(*tool.Effect) error { return &tool.Error{Class: tool.ClassConflict, Locked: true} }
		same(m.rig, m.propose(1), plan)
	})
}

func TestAStaleRunIsPreparedAgain(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		plan := m.propose(1)
		m.running = func() error {
			m.running = func() error { return nil }
			return &tool.Error{Class: tool.ClassStale}
		}
		m.want(m.approve(plan), 200)
		m.wantPaid(1)
	})
}

func TestOnlyTheApproverLearnsWhatDiffers(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		plan, root := m.propose(2), m.administrator()
		m.version.Add(1)
		m.want(m.approve(plan), 409, "What differs: sack 7 now holds spelt")
		same(m.rig, m.actions(), "proposed approved waiting refused")
		m.contains(m.reader("ann").press("/approvals/"+plan, url.Values{"decision": {"approve"}}), "sack 7 now holds spelt")
		m.lacks(m.auditLog()+m.log.String()+m.outcome(plan), "spelt")
		same(m.rig, root.export("tool=mill__grind", "result", "decided_by"), "held|")
		detail := root.text("/audit/rows/" + root.export("tool=mill__grind", "id"))
		m.contains(detail, "An approval by ann did not go through", "Plan waits again", "the plan still waits")
		m.lacks(detail, "Plan approved")

		m.version.Add(-1)
		m.want(m.approve(plan), 200)
		same(m.rig, root.export("tool=mill__grind", "result", "decided_by"), "approved|ann")
	})
}

func TestAConflictOfAPreviewNamesTheFields(t *testing.T) {
	due := "2026-03-01"
	post := newTool("invoice__post", tool.Write, func(context.Context, tool.Call) (tool.Step, error) {
		return tool.Step{
			Hold: &tool.Hold{Rule: "posting", Reason: "posting needs approval"},
			Preview: func(context.Context) (tool.Effect, error) {
				fields := []tool.FieldChange{{Name: "State", Before: "draft", After: "posted"}, {Name: "Due", Before: due, After: due}}
				lines := &tool.Table{Columns: []string{"Delivered"}, Rows: [][]string{{due}}}
				return tool.Effect{Witness: due, Changes: []tool.Change{{Verb: tool.Updates, Record: "Invoice 1", Link: "/records/invoice/1", Fields: fields, Lines: lines}}}, nil
			},
			Run: func(context.Context, tool.Scope) (tool.Result, error) { return tool.Result{}, nil },
		}, nil
	})
	eachRig(t, func(r *rig) {
		due = "2026-03-01"
		_, agent := r.token(false)
		plan := r.call(agent, "invoice__post", `{}`).field("plan_id")
		r.contains(r.reader("owner").open("/approvals/"+plan), `href="/records/invoice/1"`, "Delivered")
		due = "2026-04-01"
		r.want(r.post(r.signIn("owner"), "/api/approve/"+plan, ""), 409,
			"What differs: Invoice 1: Due was “2026-03-01”, and is now “2026-04-01”; Invoice 1: its lines have changed.")
		r.lacks(r.auditLog(), "2026-04-01")
	}, post)
}

func TestAPlanSaysWhetherItCanBeUndone(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		ann := m.reader("ann")
		beforeApprove := func(plan string) string {
			text, _, _ := strings.Cut(ann.text("/approvals/"+plan), "Approve It runs")
			return text
		}
		m.trying = func(e *tool.Effect) error {
			e.Warning, e.Unchecked, e.Undoable, e.UndoNote = "The role can't read it back.", true, false, "No rows are kept."
			return nil
		}
		m.contains(beforeApprove(m.propose(1)), "This is unchecked: it may do other than what is shown. The role can't read it back. This can't be undone. No rows are kept.")

		blind := m.hold("bank__blind", `{}`)
		m.contains(beforeApprove(blind), "These are its arguments. This can't be undone: Gatehouse")
		m.want(m.get(m.approver, "/api/plans/"+blind), 200, `"undoable":false`, `"undo_note":"This can't be undone`)
		m.want(m.approve(blind), 200)
		m.lacks(ann.open("/approvals/"+blind), "/undo/")

		old := m.hold("bank__wire", `{}`)
		m.forgetCaveats(old)
		seen := m.get(m.approver, "/api/plans/"+old).body + beforeApprove(old)
		m.contains(seen, "not known whether it can be undone", "balance-4711")
		m.lacks(seen, "can't be undone")
		m.lacks(seen, `"undoable"`)
		m.contains(ann.text("/approvals"), "Open it to see its warnings")
		m.want(m.get(m.approver, "/api/plans/"+old+"/rows"), 200, `{"total":0,"offset":0,"limit":100,"rows":[]}`)
		m.want(m.approve(old), 200)
	})
}

// forgetCaveats gives a plan the brief of an earlier format.
func (r *rig) forgetCaveats(plan string) {
	brief := []byte(`{"title":"Pay","summary":"Pay"}`)
	r.exec(`UPDATE plans SET brief = $1 WHERE id = $2`, r.store.Seal(brief, "plans/"+plan+"/brief"), plan)
}
