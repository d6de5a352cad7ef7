package e2e

import "testing"

func TestALongListSearchesTheStartOfNames(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		_, v := serveRecords(s, fleetManifest)
		v.open("/records/party/new").save("f.name", "Acme GmbH").is(200)
		wantWords(t, v.open("/records/party?q=gmbh").text(), "Acme GmbH")

		s.tamper(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
			INSERT INTO m_party (id, created_at, updated_at, version, name) SELECT CAST(i AS TEXT), '', '', 1, 'Firm' FROM n`)
		wantWords(t, v.open("/records/party?q=aCME").text(), "Acme GmbH", "only the start of each name")
		wantWords(t, v.open("/records/party?q=gmbh").text(), "Nothing matches", "Search all text")
		wantWords(t, v.open("/records/party?q=gmbh&in=all").text(), "Acme GmbH")

		s.tamper(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20002)
			INSERT INTO m_lead (id, created_at, updated_at, version, title, stage, expected_close) SELECT CAST(i AS TEXT), '', '', 1,
			'Lead ' || i, CASE i WHEN 7 THEN 'won' ELSE 'new' END, CASE WHEN i IN (7, 20002) THEN '2026-01-31' END FROM n`)
		wantNoWords(t, v.open("/records/lead?by.stage=new&sort=expected_close").says("Lead 20002").text(), "Lead 7 ")
		v.open("/records/lead?by.stage=won&sort=expected_close").says("Lead 7 ", "1 record")
	})
}
