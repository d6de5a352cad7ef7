package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store/storetest"
)

// A guide is what is left of a page's code blocks, which a reader goes through in order.
type guide struct {
	*shell
	blocks [][]string // each is the whole, its language and its text
	adapt  *strings.Replacer
}

var (
	codeBlock = regexp.MustCompile("(?s)```(\\w*)\n(.*?)\n```")
	exitsWith = regexp.MustCompile(`# exits with (\d)`)
)

// step pastes the next block, and returns what it prints. That must have each line
// of a text block that follows, where … stands for anything.
func (g *guide) step(replacements ...string) string {
	g.t.Helper()
	if len(g.blocks) == 0 || g.blocks[0][1] != "sh" {
		g.t.Fatalf("the guide has no commands here: %q", g.blocks)
	}
	commands := strings.NewReplacer(replacements...).Replace(g.adapt.Replace(g.blocks[0][2]))
	var codes []int
	for _, match := range exitsWith.FindAllStringSubmatch(commands, -1) {
		codes = append(codes, int(match[1][0]-'0'))
	}
	printed := g.paste(commands, codes...)
	if g.blocks = g.blocks[1:]; len(g.blocks) > 0 && g.blocks[0][1] == "text" {
		for line := range strings.Lines(g.blocks[0][2]) {
			pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(line)), "…", ".*")
			if !regexp.MustCompile(strings.ReplaceAll(pattern, ":8080", `:\d+`)).MatchString(printed) {
				g.t.Errorf("the guide shows %q, and its commands print:\n%s", line, printed)
			}
		}
		g.blocks = g.blocks[1:]
	}
	return printed
}

func TestTheGuideWorksAsItIsWritten(t *testing.T) {
	t.Parallel()
	db := shop{t, storetest.Database(t)}
	conn := db.connect()
	_, err := conn.Exec(t.Context(), deployed(t, "demo/shop.sql"))
	must(t, err)
	// A role belongs to the whole cluster, which other tests share.
	role := "agent_" + strings.ToLower(rand.Text())
	t.Cleanup(func() { _, _ = conn.Exec(context.Background(), "DROP OWNED BY "+role+"; DROP ROLE "+role) })

	page, err := os.ReadFile(repository + "docs/guide.md")
	must(t, err)
	bin, dir, target := t.TempDir(), t.TempDir(), conn.Config()
	must(t, os.Symlink(os.Getenv(binaryVariable), filepath.Join(bin, "gatehouse")))
	g := &guide{
		shell:  newShell(t, dir, "PATH="+bin+":"+os.Getenv("PATH"), "PGPASSWORD="+target.Password),
		blocks: codeBlock.FindAllStringSubmatch(string(page), -1),
		adapt: strings.NewReplacer(
			"PGHOST=localhost PGPORT=5432 PGDATABASE=shop PGUSER=postgres",
			fmt.Sprintf("PGHOST=%s PGPORT=%d PGDATABASE=%s PGUSER=%s", target.Host, target.Port, target.Database, target.User),
			"gatehouse_agent", role,
			"gatehouse serve", "gatehouse serve --addr 127.0.0.1:0",
		),
	}

	g.step() // the role
	g.step() // a draft of the policy
	wantNoWords(t, strings.ToLower(g.step()), "warning")
	g.step()
	eventually(t, "the server listens", func() bool {
		log, _ := os.ReadFile(filepath.Join(dir, "gatehouse.log")) // the shell may not have made it yet
		return listening.Match(log)
	})

	links := regexp.MustCompile(`http\S+/setup\S+`).FindAllString(g.step(), -1)
	if len(links) != 4 {
		t.Fatalf("the team gets the links %q", links)
	}
	base, path, _ := strings.Cut(links[1], "/setup")
	lead := newVisitor(t, base, nil)
	lead.open("/setup"+path).form("Save password").set("password", password).set("password_again", password).submit().isAt("/")

	wantNoWords(t, g.step(), "@example.com", `"FR"`)
	g.step() // two denials

	const cancelled = "orders WHERE id = 2 AND status = 'cancelled'"
	plan := captures(`/approvals/(\w+)`, g.step())[0]
	db.wantRows(cancelled, 0)
	review := lead.open("/approvals/" + plan)
	wantWords(t, review.text(), "shipped", "cancelled")
	review.form("Approve").submit().is(200)
	g.step("PLAN_ID", plan)
	db.wantRows(cancelled, 1)

	wantWords(t, lead.open("/undo/"+plan).is(200).text(), "Undo")
	g.step("PLAN_ID", plan)
	db.wantRows("orders WHERE id = 2 AND status = 'shipped'", 1)

	wantNoWords(t, strings.ToLower(g.step()), "warn", "fail")
	wantWords(t, g.step(), "claude mcp add")
	if len(g.blocks) > 0 {
		t.Errorf("these blocks were not run: %q", g.blocks)
	}
}
