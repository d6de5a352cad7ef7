package e2e

import (
	"strings"
	"testing"
)

const fleetManifest = `[module]
id = "fleet"
version = "1.0.0"
name = "Fleet"
description = "Company vehicles."
dependencies = { base = "^1" }

[[model]]
name = "fleet_vehicle"
description = "A vehicle."
read_group = "fleet.user"
write_group = "fleet.user"

[[model.field]]
name = "plate"
description = "Licence plate."
class = "none"
required = true
unique = true

[[model.field]]
name = "state"
description = "Where it stands."
class = "none"
kind = "select"
options = ["active", "sold"]

[[model.action]]
name = "sell"
field = "state"
from = "active"
to = "sold"
approval = true
`

func TestModuleInstallsIntoARunningServer(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		srv := s.serve()
		token := s.member("driver", "fleet.user")
		tools := func() string { return strings.Join(srv.session(token).tools(), " ") }
		file := s.file("fleet.toml", fleetManifest)

		wantWords(t, s.run("module", "install", file, "--dry-run"), "Install fleet 1.0.0.", "fleet_vehicle")
		wantNoWords(t, tools(), "fleet_vehicle")

		s.run("module", "install", file)
		wantWords(t, tools(), "fleet_vehicle__create", "fleet_vehicle__sell")
		content(srv.session(token).call("fleet_vehicle__create", object{"plate": "B-GH 1"}), false).want("value.state", "active")

		s.run("module", "uninstall", "fleet")
		wantNoWords(t, tools(), "fleet_vehicle")
		parse(t, s.run("module", "list", "--json")).find("id", "fleet").want("state", "uninstalled")

		s.run("module", "install", "fleet")
		next := strings.NewReplacer("1.0.0", "1.1.0", `"sold"]`, `"sold", "stolen"]`).Replace(fleetManifest)
		parse(t, s.run("module", "upgrade", s.file("next.toml", next), "--json")).want("changes.0.from", "1.0.0").want("changes.0.version", "1.1.0")
		content(srv.session(token).call("fleet_vehicle__list", object{}), false).want("value.0.plate", "B-GH 1")

		var actions []string
		for _, row := range parseLines(t, s.run("audit", "export")).items() {
			if row.text("event_type") == "MODULE" && row.text("payload.module") == "fleet" {
				actions = append(actions, row.text("payload.action"))
			}
		}
		wantList(t, actions, "install uninstall install upgrade")
	})
}

func TestModuleCommandsOnAFreshStore(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	bad := s.file("bad.toml", strings.Replace(fleetManifest, `kind = "select"`, `kind = "choice"`, 1))
	s.wantExit(1, "bad.toml:25:", "module", "install", bad)
	s.wantExit(1, "bad.toml:25:", "module", "check", bad)
	s.wantExit(1, "no such file", "module", "install", "absent.toml")
	s.wantExit(1, "module list", "module", "install", "absent")
	s.wantExit(1, "needed by", "module", "uninstall", "base")
	wantWords(t, s.run("module", "check", s.file("fleet.toml", fleetManifest)), "fleet 1.0.0 is valid")

	byState := map[string][]string{}
	for _, m := range parse(t, s.run("module", "list", "--json")).items() {
		byState[m.text("state")] = append(byState[m.text("state")], m.text("id"))
	}
	wantList(t, byState["installed"], "base crm invoicing product sales")
	wantList(t, byState["available"], "helpdesk inventory projects purchase sales_stock")
}
