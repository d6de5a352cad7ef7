package gateway_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

const dryRun = `{"dry_run":true}`

func TestUndoTakesAWriteBackOnce(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		for _, name := range shelfTools {
			s.put(name, name, "secret-old")
			id := s.put(name, name, "secret-new")
			s.want(s.post(s.approver, "/api/undo/"+id, dryRun), http.StatusOK, `"status":"preview"`, `"effect":{"summary":"Put back`, `"value":"secret-old"`)
			same(s.rig, s.value(name), "secret-new")
			s.want(s.undo(strings.ToLower(id)), http.StatusOK, `"status":"undone"`, `"undoes":"`+id)
			same(s.rig, s.value(name), "secret-old")
			s.want(s.undo(id), http.StatusConflict, "already undone by ann")
			s.want(s.post(s.approver, "/api/undo/"+id, dryRun), http.StatusConflict, "already undone by ann")
			s.contains(s.auditLog(), `{"undoes":"`+id+`","undone_tool":"`+name+`"}`, `"undone_tool":"`+name+`","dry_run":true}`)
		}
		same(s.rig, s.count(`audit WHERE tool = 'undo' AND user_name = 'ann' AND event_type = 'EXECUTED' AND payload LIKE '%"rows_affected":1%'`), 2)
		s.lacks(s.auditLog()+s.log.String(), "secret-")
		same(s.rig, s.count(`journal WHERE state = 'undone' AND images IS NULL`), 2)
		s.contains(s.get("", "/metrics").body, `gatehouse_tool_calls_total{outcome="ok",provider="shelf",tool="undo"} 4`)
	})
}

func TestUndoNeverOverwritesLaterWork(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		for _, name := range shelfTools {
			first, second := s.put(name, name, "secret-1"), s.put(name, name, "secret-2")
			for _, body := range []string{dryRun, ""} {
				s.want(s.post(s.approver, "/api/undo/"+first, body), http.StatusConflict, "is now secret-2")
			}
			same(s.rig, s.value(name), "secret-2")
			s.want(s.undo(second), http.StatusOK)
			s.want(s.undo(first), http.StatusOK)
			same(s.rig, s.value(name), "")
		}
		s.contains(s.auditLog(), `"error_class":"conflict"`)
		s.lacks(s.auditLog()+s.log.String(), "secret-")
	})
}

func TestUndoFindsAPlanByEachOfItsIDs(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		for _, name := range shelfTools {
			for which := range 3 {
				args := fmt.Sprintf(`{"slot":%q,"value":"v%d","hold":true}`, name, which)
				held, retry := s.call(s.agent, name, args), s.call(s.agent, name, args)
				id := []string{held.field("plan_id"), held.field("auditId"), retry.field("auditId")}[which]
				s.want(s.undo(id), http.StatusConflict, "never ran")
				s.want(s.post(s.approver, "/api/approve/"+held.field("plan_id"), ""), http.StatusOK)
				s.want(s.undo(id), http.StatusOK, `"plan_id":"`+held.field("plan_id"))
				same(s.rig, s.value(name), "")
			}
		}
	})
}

func TestAnAgentIsToldThatItsPlanWasUndone(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		for _, name := range shelfTools {
			args := fmt.Sprintf(`{"slot":%q,"value":"1","hold":true}`, name)
			plan := s.call(s.agent, name, args).field("plan_id")
			retry := func() string { return s.call(s.agent, name, args).body }
			outcome := func() string { return s.call(s.agent, "plan__get", `{"id":"`+plan+`"}`).body }
			s.want(s.post(s.approver, "/api/approve/"+plan, ""), http.StatusOK)
			s.lacks(retry()+outcome(), "undone")
			s.want(s.undo(plan), http.StatusOK)
			s.contains(retry(), `"repeat_of":{"plan_id":"`+plan+`","undone":true`, "a person has undone it")
			s.contains(outcome(), `"status":"approved","undone":true`, "a person has undone it")
			same(s.rig, s.value(name), "")
		}
	})
}

func TestOnlyAnApproverUndoes(t *testing.T) {
	eachShelf(t, gateway.Config{FourEyes: true}, func(s *shelf) {
		s.setOwnerGroups("test.user", "shelf.approver")
		_, mighty := s.issue("owner", "shelf.approver")
		owner, id := s.signIn("owner"), s.put("shelf__outside", "a", "1")
		for _, body := range []string{"", dryRun} {
			s.want(s.post(mighty, "/api/undo/"+id, body), http.StatusForbidden, "a person must")
			s.want(s.post(owner, "/api/undo/"+id, body), http.StatusForbidden, "FOUR_EYES")
		}
		s.want(s.post(s.person("bob", "test.user"), "/api/undo/"+id, ""), http.StatusForbidden, "the group shelf.approver")
		same(s.rig, s.count(`audit WHERE tool = 'undo' AND payload LIKE '%"DENY"%not_an_approver%'`), 5)
		same(s.rig, s.value("a"), "1")

		own := s.post(owner, "/api/shelf/inside", `{"slot":"b","value":"1"}`).field("auditId")
		s.want(s.post(owner, "/api/undo/"+own, ""), http.StatusOK)
		effect, err := s.gateway.Undo(s.Context(), id, false)
		s.must(err)
		same(s.rig, effect.Summary+s.value("a"), "Undone: Set the slot a")
		s.want(s.undo(id), http.StatusConflict, "undone by (operator)")
	})
}

func TestAMisspeltDryRunUndoesNothing(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		id := s.put("shelf__outside", "a", "1")
		for _, body := range []string{
			`{"dryRun":true}`, `{"dry-run":true}`, `{"DRY_RUN":true}`, `{"dry_run":"true"}`, `{"dry_run":1}`, `{"dry_run":null}`,
			`{"dry_run":true,"dry_run":false}`, `{"dry_run":false,"preview":true}`, `{dry_run: true}`, `dry_run=true`, `true`, `[]`,
		} {
			s.want(s.post(s.approver, "/api/undo/"+id, body), http.StatusBadRequest, "nothing was undone")
		}
		s.want(s.undo(id+"?dry_run=true"), http.StatusBadRequest, "nothing was undone")
		same(s.rig, s.value("a"), "1")
		s.want(s.post(s.approver, "/api/undo/"+id, `{"dry_run":false}`), http.StatusOK, `"undone"`)

		for _, unknown := range []string{ulid.Make().String(), "nonsense", "%00", s.put("shelf__outside", "a", "")} {
			s.want(s.undo(unknown), http.StatusNotFound, "no write has this id")
		}
		s.want(s.post(s.agent, "/api/undo/list", `{"mine":1}`), http.StatusOK, `{"mine":1}`)
	})
}

func TestUndoSaysWhyItCannot(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		var ids []string
		for _, name := range shelfTools {
			s.want(s.undo(s.put(name, name, "1", `"refuse":"it took a number: cancel it"`)), http.StatusConflict, "can't be undone. It took a number: cancel it.")
			ids = append(ids, s.put(name, name, "2"))
		}
		s.clock.Advance(7 * day)
		for range 2 {
			for _, id := range ids {
				s.want(s.undo(id), http.StatusConflict, "has expired")
			}
			s.sweep()
			same(s.rig, s.count(`journal WHERE images IS NULL`), 4)
		}
		s.clock.Advance(23 * day)
		s.sweep()
		same(s.rig, s.count(`journal`), 0)
	})
}

// loseAnswer is a COMMIT whose answer never comes, as when the gateway is killed.
func loseAnswer(applied bool) func(func()) error {
	return func(apply func()) error {
		if applied {
			apply()
		}
		return errors.New("the connection broke")
	}
}

func TestAnUnknownCommitIsAskedAboutAndNeverGuessed(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		s.blind.Store(true)
		other := s.start(s.TB, s.clock, gateway.Config{})
		undoElsewhere := func(id string) answer { return other.post(s.approver, "/api/undo/"+id, "") }
		s.commit = func(apply func()) error {
			same(s.rig, s.count(`journal WHERE state = 'pending' AND images IS NOT NULL`), 1)
			return loseAnswer(true)(apply)
		}
		applied := s.put("shelf__outside", "a", "1")
		s.commit = loseAnswer(false)
		lost := s.put("shelf__outside", "a", "2")

		s.silent.Store(true)
		s.want(undoElsewhere(applied), http.StatusConflict, "not known yet")
		s.want(undoElsewhere(lost), http.StatusConflict, "not known yet")
		s.silent.Store(false)
		s.want(undoElsewhere(lost), http.StatusConflict, "never committed")

		s.want(s.undo(applied), http.StatusBadGateway, "may have been applied")
		same(s.rig, s.value("a"), "1")
		s.commit = loseAnswer(true)
		s.want(undoElsewhere(applied), http.StatusBadGateway)
		same(s.rig, s.value("a"), "")

		s.commit = commitWell
		s.put("shelf__outside", "a", "3")
		s.silent.Store(true)
		s.want(s.undo(applied), http.StatusConflict, "an undo by ann has begun")
		s.silent.Store(false)
		s.want(s.undo(applied), http.StatusConflict, "already undone by ann")
		same(s.rig, s.value("a"), "3")
	})
}

func TestAFailedCommitLeavesTheJournalAsItWas(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		s.silent.Store(true)
		refuse := func(func()) error {
			return &tool.Error{Class: tool.ClassConflict, Message: "it could not be serialized"}
		}
		for _, name := range shelfTools {
			plan := s.call(s.agent, name, fmt.Sprintf(`{"slot":%q,"value":"1","hold":true}`, name)).field("plan_id")
			s.commit = refuse
			s.want(s.post(s.approver, "/api/approve/"+plan, ""), http.StatusConflict)
			s.want(s.undo(plan), http.StatusConflict, "nothing to undo")
			s.commit = commitWell
			s.want(s.post(s.approver, "/api/approve/"+plan, ""), http.StatusOK)
			s.commit = refuse
			s.want(s.undo(plan), http.StatusConflict, "could not be serialized")
			same(s.rig, s.value(name), "1")
			s.commit = commitWell
			s.want(s.undo(plan), http.StatusOK)
			same(s.rig, s.value(name), "")
		}
	})
}

func TestAWriteWhoseImagesCannotBeKeptDoesNotHappen(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		s.exec(`ALTER TABLE journal RENAME TO elsewhere`)
		for _, name := range shelfTools {
			s.contains(s.call(s.agent, name, `{"slot":"a","value":"1"}`).body, "nothing was changed")
			same(s.rig, s.value("a"), "")
		}
	})
}

func TestRacingUndosOnTwoReplicasRunOnce(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		s.blind.Store(true)
		replicas := []*rig{s.rig, s.start(s.TB, s.clock, gateway.Config{})}
		var commits, undone atomic.Int64
		s.commit = func(apply func()) error {
			commits.Add(1)
			return commitWell(apply)
		}
		var racing sync.WaitGroup
		for i := range 8 {
			racing.Go(func() {
				id := s.put(shelfTools[i%2], fmt.Sprint(i), "1")
				for n := range 4 {
					racing.Go(func() {
						if a := replicas[n%2].post(s.approver, "/api/undo/"+id, ""); a.status == http.StatusOK {
							undone.Add(1)
						} else {
							s.want(a, http.StatusConflict)
						}
					})
				}
			})
		}
		racing.Wait()
		same(s.rig, undone.Load(), 8)
		same(s.rig, commits.Load(), 16)
	})
}
