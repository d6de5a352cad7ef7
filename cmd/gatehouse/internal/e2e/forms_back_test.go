package e2e

import (
	"testing"
)

func TestBackNeverMixesOldInputWithANewerRecord(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("ada", clerkGroups)
	srv, b := s.serve(), newBrowser(t)
	other := srv.restLogin("ada")
	id := other.run("party/create", object{"name": "Acme"}).text("id")
	b.open(srv.url+"/records/party/"+id).signIn("ada").press("Edit").fill("Notes", "Ada's note").press("Save").sees("was saved")
	other.run("party/update", object{"id": id, "notes": "Bob's note"})
	b.back().fill("Phone", "0228 1234").press("Save").sees("was saved", "Bob's note", "0228 1234")

	// The same holds if the form was left unsent.
	b.press("Edit").fill("Notes", "Ada's second note").press("Records")
	other.run("party/update", object{"id": id, "notes": "Bob's second note"})
	b.back().fill("Phone", "0228 5678").press("Save").sees("was saved", "Bob's second note", "0228 5678")
}

func TestBackNeverHandsBackAGroup(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("root", "platform.admin")
	s.run("user", "add", "bob")
	b := newBrowser(t).open(s.serve().url + "/manage/users/bob").signIn("root")
	b.tickOnly("crm.user").press("Save groups").sees("are saved")
	s.run("user", "set-groups", "bob", "--groups", "")
	b.back().press("Save groups").sees("are saved")
	parse(t, s.run("user", "list", "--json")).find("name", "bob").want("groups", []string{})
}

func TestBackBringsAWholeFormOrAFreshOne(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("ada", clerkGroups)
	srv, b := s.serve(), newBrowser(t)
	srv.restLogin("ada").run("party/create", object{"name": "Acme"})
	blank := b.open(srv.url + "/records/invoice/new").signIn("ada").entered("Save")
	b.fill("Party", "Acme").fill("Due date", "2099-01-31").fill("Description", "Chai").fill("Unit price", "18")
	wantEntered := func(want string) {
		t.Helper()
		if got := b.entered("Save"); got != want {
			t.Fatalf("the form holds\n%s\nwant\n%s", got, want)
		}
	}

	oneLine := b.entered("Save")
	b.press("Records").back()
	wantEntered(oneLine)

	twoLines := b.press("Add a line").fill("Due date", "2099-02-28").entered("Save")
	b.press("Add a line").back()
	wantEntered(twoLines)
	b.back()
	wantEntered(oneLine)

	b.press("Save").sees("was saved").back()
	wantEntered(blank)

	// Saving ends every step of the form: a refusal, an added line, and the first page.
	b.fill("Description", "Tofu").fill("Unit price", "5").press("Add a line").press("Save").sees("Party is required").
		fill("Party", "Acme").press("Save").sees("was saved")
	for range 3 {
		wantNoWords(t, b.back().text(), "Nothing was saved")
		wantEntered(blank)
	}
}

func TestBackAfterAChangeShowsNoPageFromTheBrowsersMemory(t *testing.T) {
	t.Parallel()
	srv, _ := serveApps(newSite(t), "sql.read")
	a, b := srv.register("An app"), newBrowserWithout(t, "RenderDocument")
	a.exchange(b.open(srv.url + a.authorizePath()).signIn("ada").press("Allow").address())
	b.back().sees("already connected")
}
