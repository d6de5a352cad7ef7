package e2e

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// A formCase is one form of the console, as ada fills it in.
type formCase struct {
	route  string
	fill   func(w *formWorld)
	button string

	// result is on the page that the form leads to. If secret selects an element
	// there, a reload must show the same.
	result, secret string

	// change is counted once more afterwards, by formWorld.changes.
	change string

	// lapse is how the sign-in goes bad before the button is first pressed.
	lapse lapse

	// kept is set if the form then comes back as it was filled in. Else keptAs, if
	// set, is on the page that comes back.
	kept   bool
	keptAs string
}

type lapse string

const (
	agedSignIn  lapse = `UPDATE credentials SET created_at = created_at - 16 * 60 * 1000 WHERE kind = 'browser'`
	endedSignIn lapse = `UPDATE credentials SET revoked_at = 1 WHERE kind = 'browser'`
)

// A formWorld is a site and ada's browser. Its forms run in order, and build on each other.
type formWorld struct {
	*browser
	site  *site
	link  *slowLink
	store *store.Store

	recoveryCodes []string

	// secret is the last one that a page showed.
	secret string
}

func newFormWorld(t *testing.T) *formWorld {
	s := newTeamSite(t)
	s.addShop()
	s.person("ada", "platform.admin")
	w := &formWorld{site: s, link: s.serveOverSlowLink(), browser: newBrowser(t), store: storetest.Open(t, s.storeConfig())}
	w.visit("/security").signIn("ada")
	return w
}

func (w *formWorld) visit(path string) *browser { return w.open(w.link.url + path) }

func (w *formWorld) spoilSignIn(how lapse) {
	must(w.t, w.store.Write(w.t.Context(), func(tx *store.Tx) error {
		tx.Invalidate()
		_, err := tx.Exec(w.t.Context(), string(how))
		return err
	}))
}

func (w *formWorld) signInAgain() {
	if w.signIn("ada").address().Path == "/signin/code" {
		script[string](w.browser, `code => document.querySelector("[name=code]").value = code`, w.takeRecoveryCode())
		w.press("Continue")
	}
}

func (w *formWorld) takeRecoveryCode() (code string) {
	code, w.recoveryCodes = w.recoveryCodes[0], w.recoveryCodes[1:]
	return code
}

// changes counts the rows of a model's table, the runs of a tool, or the audit rows
// of no call that have these words.
func (w *formWorld) changes(words string) (n int) {
	if strings.HasPrefix(words, "m_") {
		must(w.t, w.store.QueryRow(w.t.Context(), `SELECT count(*) FROM `+words).Scan(&n))
		return n
	}
	must(w.t, w.store.QueryRow(w.t.Context(), `SELECT count(*) FROM audit
		WHERE strpos(event_type || ' ' || payload, $1) > 0 AND tool = '' OR tool = $1 AND event_type = 'EXECUTED'`, words).Scan(&n))
	return n
}

func (w *formWorld) containedToken() {
	w.site.token("ada", "sql.read")
	w.site.tamper(`UPDATE credentials SET contained_by = 'tickets' WHERE kind = 'token'`)
}

func (w *formWorld) proposeUser(name string) string {
	return w.link.session(w.site.token("ada", "platform.admin")).held("user_account__add", object{"id": name, "groups": []string{"crm.user"}}).text("review_url")
}

// tickOnly clears every group, and ticks one.
func (b *browser) tickOnly(group string) *browser {
	b.t.Helper()
	script[bool](b, `value => {
		const boxes = [...document.getElementsByName("groups")];
		for (const box of boxes) if (box.checked) box.click();
		boxes.find(box => box.value === value).click();
		return true;
	}`, group)
	return b
}

func TestEveryFormHasACase(t *testing.T) {
	t.Parallel()
	cases := slices.Concat(slices.Collect(maps.Values(formCases()))...)
	for _, r := range routesBut(t, regexp.MustCompile(`^/(mcp|api/|oauth/(register|token|revoke))|/options$`)) {
		if r.Method == http.MethodPost && !slices.ContainsFunc(cases, func(c formCase) bool { return c.route == r.Path }) {
			t.Errorf("no formCase sends a form to %s", r.Path)
		}
	}
}

// Each form is sent with a sign-in that has gone bad, and then with a double click.
// Its result is reloaded, and left by Back.
func TestEveryFormOutlivesASignInAndCountsOnce(t *testing.T) {
	t.Parallel()
	for name, cases := range formCases() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newFormWorld(t)
			for _, c := range cases {
				t.Logf("%s at %s", c.button, c.route)
				c.fill(w)
				if c.lapse != "" {
					c.outliveSignIn(w)
				}
				c.countOnce(w)
			}
		})
	}
}

func (c formCase) outliveSignIn(w *formWorld) {
	entered, before := w.entered(c.button), w.changes(c.change)
	w.spoilSignIn(c.lapse)
	w.press(c.button).sees("Nothing was done yet").shot("signin-kept")
	w.signInAgain()
	w.sees("nothing was done yet").fits("kept-" + strings.ToLower(strings.ReplaceAll(c.button, " ", "-")))
	if c.change != "" && w.changes(c.change) != before {
		w.t.Fatal("it ran without a good sign-in")
	}
	if !c.kept {
		wantWords(w.t, w.texts("main")[0], c.keptAs)
		c.fill(w)
	} else if got := w.entered(c.button); got != entered {
		w.t.Fatalf("entered\n%s\nand got back\n%s", entered, got)
	}
}

func (c formCase) countOnce(w *formWorld) {
	before := w.changes(c.change)
	w.doubleClick(w.link, c.button).sees(c.result)
	if c.secret == "" {
		w.reload()
	} else {
		secret := w.texts(c.secret)[0]
		wantList(w.t, w.reload().texts(c.secret), secret)
		if w.secret = secret; c.secret == "#codes" {
			w.recoveryCodes = strings.Fields(secret)
		}
	}
	w.back()
	if got := w.changes(c.change) - before; c.change != "" && got != 1 {
		w.t.Fatalf("%s was counted %d more times", c.change, got)
	}
}
