package e2e

import (
	"fmt"
	"testing"
)

func TestAServerStartsOnAFullDiskAndMendsIt(t *testing.T) {
	t.Parallel()
	eachStore(t, func(_ *testing.T, s *site) {
		l := newLedger(s.with(noRateLimit, fmt.Sprint(fileLimitVariable, "=", smallDisk)))
		l.run("audit", "cursor", "--set", "0")
		srv := l.serve()
		a := srv.session(l.token)
		limitDisk(srv)
		fillDisk(a)
		srv.kill()
		l.serve().stop()

		srv = l.serve()
		srv.send("DELETE /audit/before/"+lastID, "", bearer(indexerToken)).is(200).json().want("deleted", 0).want("kept_after", "0")
		l.run("audit", "cursor", "--drop")
		l.wantMended(a.on(srv))
	})
}
