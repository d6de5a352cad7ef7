package e2e

import (
	"net/url"
	"strings"
	"testing"
)

// loseCommit takes the store away while work is inside the COMMIT of a call's
// outcome, and keeps it away until work has returned.
func (s *site) loseCommit(work func()) {
	s.t.Helper()
	address, err := url.Parse(s.setting("GATEHOUSE_DB"))
	must(s.t, err)
	name := strings.TrimPrefix(address.Path, "/")
	address.Path = "/postgres"
	server := shop{s.t, address.String()}.connect()
	exec := func(statement string) {
		_, err := server.Exec(s.t.Context(), strings.ReplaceAll(statement, "NAME", name))
		must(s.t, err)
	}

	p := s.pauseStore(stop{event: "INSERT", table: "audit", when: `NEW.event_type = 'EXECUTED' AND NEW.payload::jsonb->>'rows_affected' <> '0'`, atCommit: true})
	done := make(chan struct{})
	go func() { defer close(done); work() }()
	eventually(s.t, "the write is in its COMMIT", p.reached)
	exec(`ALTER DATABASE NAME ALLOW_CONNECTIONS false`)
	// The idle connections go first, or one could tell what became of the COMMIT.
	const terminate = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'NAME' AND application_name = 'gatehouse store'`
	exec(terminate + ` AND wait_event IS DISTINCT FROM 'advisory'`)
	exec(terminate)
	<-done
	exec(`ALTER DATABASE NAME ALLOW_CONNECTIONS true`)
	p.lift()
}

func TestAnImportWhoseCommitIsLostSaysThatItMayHaveHappened(t *testing.T) {
	t.Parallel()
	s := newTeamSite(t)
	s.serve().stop() // which installs the default modules
	file := s.file("leads.csv", "title\nBolts\nNuts\n")
	var out outcome
	s.loseCommit(func() { out = s.try("", "import", "lead", file) })
	wantWords(t, out.stderr, "may have been imported")
	wantNoWords(t, out.stderr, "nothing was imported")
}

func TestTheConsoleSaysThatASaveWhoseCommitIsLostMayHaveHappened(t *testing.T) {
	t.Parallel()
	s := newTeamSite(t)
	s.person("ada", clerkGroups)
	srv := s.serve()
	form := srv.visitor().open("/records/lead/new").signIn("ada").is(200)
	var saved page
	s.loseCommit(func() { saved = form.save("f.title", "Bolts") })
	wantWords(t, saved.is(502).text(), "may have been applied")
}
