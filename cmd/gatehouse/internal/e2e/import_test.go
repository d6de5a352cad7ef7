package e2e

import "testing"

func TestImportCommand(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		file := s.file("leads.csv", "Deal;Expected Close;Owner\r\nK\xf6ln;03/04/2026;x\r\n;2026-01-01;y\r\n")
		command := []string{"import", "lead", file, "--map", "Deal=title"}
		for _, step := range []struct {
			refusal string
			remedy  []string
		}{
			{"--ignore-unknown", []string{"--ignore-unknown"}},
			{"--encoding", []string{"--encoding", "windows-1252"}},
			{"2 of 2 rows failed", []string{"--date-order", "dmy"}},
			{"--mode partial", []string{"--mode", "partial"}},
			{"1 of 2 rows failed", nil},
		} {
			s.wantExit(1, step.refusal, command...)
			command = append(command, step.remedy...)
		}

		again := []string{"import", "lead", "-", "--match-on", "title", "--json"}
		const csv = "title\nKöln\nBonn\n"
		parse(t, s.feed(csv, append(again, "--dry-run")...)).want("created", 1).want("skipped", 1).want("ids", []any{})
		parse(t, s.feed(csv, again...)).want("ok", true).want("created", 1).has("ids.0")
		wantWords(t, s.run("audit", "export"), "leads.csv", "(operator)")
		wantNoWords(t, s.run("audit", "export"), "Bonn")

		s.wantExit(2, "--mode", "import", "lead", file, "--mode", "some")
		s.wantExit(2, "Header=field", "import", "lead", file, "--map", "Deal")
		s.wantExit(1, "no such file", "import", "lead", "missing.csv")
	})
}
