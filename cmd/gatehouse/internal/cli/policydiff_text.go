package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/modules/postgres"
	"github.com/gatehouse/gatehouse/policy"
)

// A diffPrinter keeps every line printable, as agents wrote the statements, and so parts of the reasons.
type diffPrinter struct {
	io.Writer
	postgres.DiffReport
}

func (p diffPrinter) line(format string, args ...any) {
	fmt.Fprintln(p, printable(fmt.Sprintf(format, args...)))
}

func (p diffPrinter) heading(format string, args ...any) {
	fmt.Fprintln(p)
	p.line(format, args...)
}

func printDiff(w io.Writer, report postgres.DiffReport) {
	p := diffPrinter{w, report}
	p.line("Statements replayed: %d, sent since %s. None was run.", p.Replayed, p.Since.Format(time.RFC3339))
	if p.Truncated {
		p.line("Older ones were cut off: raise --limit from %d to replay them.", p.Limit)
	}
	if p.Skipped > 0 {
		p.line("Calls skipped: %d, as the log lacks their statement, or their database or sender is unknown.", p.Skipped)
	}
	if !p.UsedCatalog {
		p.line("This goes by the text alone. * stands for the tables or columns that neither policy names.")
	}
	if len(p.Statements) == 0 {
		p.heading("No replayed statement would be decided otherwise.")
	}
	p.statements("deny", "Would be refused:")
	p.statements("hold", "Would be held:")
	p.statements("allow", "Would be newly allowed:")
	p.profiles()
	p.kept()
}

func (p diffPrinter) kept() {
	if len(p.Kept) == 0 {
		return
	}
	p.heading("This is what a restart with the file would do. POST /admin/policy would keep these sections, which the file leaves out:")
	for _, section := range p.Kept {
		p.line("  %s: to remove it, %s", section, howToRemove(section))
	}
}

func howToRemove(section string) string {
	if section == "role" || section == "search_path" {
		return "change the policy file and restart"
	}
	empty := map[string]string{"profiles": "[]", "diagnostics": "false", "unreviewed_columns": "show", "tenant_scope": "{enabled: false}"}
	return "post `" + section + ": " + cmp.Or(empty[section], "{}") + "`"
}

func (p diffPrinter) statements(decision, heading string) {
	for _, c := range p.Statements {
		if c.Decision != decision {
			continue
		} else if heading != "" {
			p.heading("%s", heading)
			heading = ""
		}
		who := describeSender(c.User, c.Label, c.Credential)
		if c.Ended {
			who += " (has ended)"
		}
		p.line("  %d× %s; %s; was %s", c.Count, who, describePlace(c.Database, c.From, c.To), c.Was)
		p.line("     %s: %s", c.Rule, c.Reason)
		p.line("     example: %s", c.Example)
	}
}

func (p diffPrinter) profiles() {
	if len(p.Profiles) == 0 {
		p.heading("No column becomes clear, no table becomes writable, no row filter or setting changes, and nobody moves to another profile.")
	}
	for _, c := range p.Profiles {
		p.heading("For %s:", describePlace(c.Database, c.From, c.To))
		for _, who := range c.Moved {
			p.line("  moves: %s", describeSender(who.User, who.Label, who.Credential))
		}
		var columns []string
		for i, column := range c.Clear {
			columns = append(columns, column.Table+"."+column.Column)
			if i+1 == len(c.Clear) || c.Clear[i+1].Table != column.Table || c.Clear[i+1].Was != column.Was {
				p.line("  becomes clear: %s (was %s)", strings.Join(columns, ", "), column.Was)
				columns = nil
			}
		}
		if len(c.Writable) > 0 {
			p.line("  becomes writable: %s", strings.Join(c.Writable, ", "))
		}
		for _, f := range c.Filters {
			p.line("  row filter %s on %s: %s → %s", f.Change, f.Table, cmp.Or(f.Was, "every row"), cmp.Or(f.Now, "every row"))
		}
		for _, s := range c.Settings {
			p.line("  %s: %s → %s", s.Key, cmp.Or(s.Was, "none"), cmp.Or(s.Now, "none"))
		}
	}
}

func describeSender(user, label, credential string) string {
	switch {
	case credential == "":
		return user
	case label == "":
		return user + ", agent " + credential
	}
	return fmt.Sprintf("%s, agent %q %s", user, label, credential)
}

func describePlace(database, from, to string) string {
	place := "profile " + from
	if to != from {
		place += " → " + to
	}
	if database != policy.DefaultDatabase {
		place += " of the database " + database
	}
	return place
}
