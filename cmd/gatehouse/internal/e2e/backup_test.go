package e2e

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestABackupUnderLoadRestores(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.env = append(s.env, "GATEHOUSE_RATE_PER_MINUTE=1000000")
		s.person("ada", "platform.admin,"+businessGroups)
		token := s.token("ada", "platform.admin,"+businessGroups)
		srv := s.serve()
		ada := srv.restLogin("ada")
		plan := srv.session(token).held("user_account__add", object{"id": "clerk", "groups": []string{"crm.user"}}).text("plan_id")

		ctx, stopLoad := context.WithCancel(t.Context())
		var load sync.WaitGroup
		defer load.Wait()
		defer stopLoad()
		var made [3]atomic.Int64
		for writer := range made {
			load.Go(func() {
				for n := 0; ctx.Err() == nil; n++ {
					if r := srv.send("POST /api/lead/create", fmt.Sprintf(`{"title":"%d-%d"}`, writer, n), bearer(ada.token)); r.status != 200 {
						t.Errorf("a call beside the backup got %d %s %v", r.status, r.body, r.err)
						return
					}
					made[writer].Add(1)
				}
			})
		}
		total := func() int64 { return made[0].Load() + made[1].Load() + made[2].Load() }
		eventually(t, "the load runs", func() bool { return total() >= 30 })
		before := total()
		s.run("backup", "nightly")
		after := total()
		eventually(t, "the load passes the backup", func() bool { return total() >= after+10 })
		stopLoad()
		load.Wait()
		ada.approve(plan).is(200)
		later := s.member("later", "crm.user")

		s.wantExit(1, "in use", "restore", "nightly", "--force")
		srv.kill()
		s.wantExit(1, "--force", "restore", "nightly")
		s.run("restore", "nightly", "--force")

		wantWords(t, s.run("audit", "verify"), "OK")
		wantWords(t, s.run("audit", "export"), "backup_started", "backup_restored")
		srv = s.serve()
		ada.server = srv
		if state := srv.session(token).planState(plan); state != "expired" {
			t.Errorf("the plan that ran after the backup is %s", state)
		}
		if r := ada.approve(plan); r.status == 200 {
			t.Errorf("it ran again: %s", r.body)
		}
		srv.agent(later).post(initialize(sessionRevision)).is(401)

		// Each writer's records are an unbroken run, and each has its audit row.
		var kept int64
		for writer := range made {
			gap := false
			for n := range made[writer].Load() {
				filter := []object{{"field": "title", "op": "eq", "value": fmt.Sprintf("%d-%d", writer, n)}}
				if len(ada.run("lead/list", object{"filter": filter}).items()) == 0 {
					gap = true
				} else if kept++; gap {
					t.Fatalf("writer %d lost a record before its number %d", writer, n)
				}
			}
		}
		var recorded int64
		for _, row := range parseLines(t, s.run("audit", "export")).items() {
			if text := row.String(); strings.Contains(text, `"EXECUTED"`) && strings.Contains(text, `"lead__create"`) {
				recorded++
			}
		}
		if kept < before || kept >= total() || recorded != kept {
			t.Errorf("%d records and %d audit rows came back; %d were made before the backup, and %d in all", kept, recorded, before, total())
		}
		ada.run("lead/create", object{"title": "after the restore"})
	})
}

func TestKeyRotatesWhileServing(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		token := s.member("ada", "crm.user")
		srv := s.serve()
		next := strings.Repeat("77", 32)
		s.wantExit(1, "GATEHOUSE_NEW_SECRET_KEY", "key", "rotate")
		s.wantExit(1, "no key", "key", "rotate", "--key-stdin")
		wantNoWords(t, s.feed(next+"\n", "key", "rotate", "--key-stdin"), next)
		content(srv.session(token).call("lead__create", object{"title": "Chairs"}), false).want("status", "ok")
		s.wantExit(1, "not the key", "audit", "verify")
		s = s.with("GATEHOUSE_SECRET_KEY=" + next)
		s.run("audit", "verify")
		s.with("GATEHOUSE_NEW_SECRET_KEY="+strings.Repeat("88", 32)).run("key", "rotate")
	})
}

func TestBackupAndRotationCreateNoStore(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.wantExit(1, "no store", "backup", "nightly")
	s.wantExit(1, "no store", "key", "rotate")
	wantWords(t, s.run("doctor"), "no store")
	if files, _ := filepath.Glob(filepath.Join(s.dir, "*")); len(files) > 0 {
		t.Errorf("they made %v", files)
	}
}
