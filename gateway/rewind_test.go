package gateway_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// fillIn returns the hidden fields of a page, and a way to send them.
func (r reader) fillIn(path string) (url.Values, func() string) {
	form := url.Values{}
	for _, field := range r.find(path, `type="hidden" name="(\w+" value="[^"]*)"`) {
		name, value, _ := strings.Cut(field, `" value="`)
		form.Set(name, value)
	}
	action, _, _ := strings.Cut(path, "?")
	return form, func() string { return strings.Join(strings.Fields(html.UnescapeString(r.submit(action, form))), " ") }
}

func (r reader) visit(path string, header ...string) answer {
	request := httptest.NewRequest(http.MethodGet, path, nil)
	request.AddCookie(r.cookie)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	return r.send(request, "")
}

func TestTheUndoPagePreviewsAndThenUndoes(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		ann, root := s.reader("ann"), s.administrator()
		first, id := s.put("shelf__outside", "a", "<b>old</b>"), s.put("shelf__outside", "a", "new", `"intent":"to tidy up"`)
		for _, header := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Purpose", "prefetch"}} {
			s.want(ann.visit("/undo/"+id, header...), http.StatusOK, "Preview the undo")
		}
		s.contains(s.reader("owner").text("/undo/"+id), "Set the slot a", "you need the group shelf.approver")
		s.person("bob")
		stranger := s.reader("bob").visit("/undo/" + id)
		s.want(stranger, http.StatusNotFound)
		s.lacks(stranger.body, "Set the slot")
		s.want(ann.visit("/undo/nonsense"), http.StatusNotFound, "No write has this id")
		same(s.rig, s.count(`audit WHERE tool = 'undo'`), 0)

		s.contains(ann.text("/undo/"+first), "the slot a is now new", "Try the preview again")
		s.lacks(ann.open("/undo/"+first), `action="/undo`)
		s.contains(ann.text("/undo/"+id), "to tidy up", "Put back the slot a", "<b>old</b>")
		s.contains(root.open("/audit/rows/"+id), `href="/undo/`+id+`">Undo this write`, `href="/agents/`+s.agentID)
		_, undo := ann.fillIn("/undo/" + id)
		_, late := root.fillIn("/undo/" + id)
		s.contains(undo(), "Undone by ann")
		s.contains(late(), "Undone by ann")
		same(s.rig, s.value("a"), "<b>old</b>")
		s.contains(root.text("/audit/rows/"+id), "Undone by ann")
		s.contains(root.text("/audit"), "Undo the write "+id+", made with shelf__outside", "Preview the undo of the write "+first)
	})
}

func TestRewindUndoesWhatWasListedNewestFirst(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		s.put("shelf__outside", "a", "before")
		s.clock.Advance(time.Hour)
		// The clock stands still, so all of these are of one millisecond.
		for i := range 55 {
			s.put(shelfTools[i%2], []string{"b", "a"}[i%2], fmt.Sprint(i))
		}
		s.want(s.undo(s.put("shelf__outside", "c", "1")), http.StatusOK)
		s.put("shelf__outside", "d", "1", `"refuse":"it took a number"`)
		s.put("shelf__inside", "secret", "1", `"group":"shelf.manager"`)
		s.call(s.agent, "mail__send", `{}`)
		s.put("shelf__outside", "nothing", "")

		ann, path := s.reader("ann"), "/agents/"+s.agentID+"?since=2026-01-01T00:30"
		listed := ann.text(path)
		s.contains(listed, "Undo 55 writes", "Writes 1 to 50 of 59", "passes over 2 writes that can't be undone, and 1 write that you may not undo",
			"It took a number.", "mail__send", "Undone by ann", "you need the group shelf.manager")
		s.lacks(listed, "secret")
		older := ann.find(path, `rel="next" href="([^"#]+)`)[0]
		form, rewind := ann.fillIn(path)

		s.put("shelf__outside", "later", "1")
		s.contains(ann.text(older), "Writes 51 to 59 of 59", "has newer writes")
		form.Set("shown", "54")
		s.contains(rewind(), "more to undo than you were shown", "It undid 0 writes")
		form.Set("shown", "55")
		s.contains(rewind(), "The rewind is finished. It undid 55 writes.", "Left in place: 2 writes that can't be undone, and 1 write", "has newer writes")
		same(s.rig, fmt.Sprint([]string{s.value("a"), s.value("b"), s.value("d"), s.value("secret"), s.value("later")}), "[before  1 1 1]")
	})
}

func TestRewindPassesOverAnErasedWrite(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		s.put("shelf__inside", "a", "1")
		erased := s.put("shelf__inside", "b", "1")
		s.want(s.post(s.signIn("owner"), "/api/shelf/inside", `{"erase":"`+erased+`"}`), http.StatusOK)
		s.want(s.undo(erased), http.StatusConflict, "can't be undone", "erased")
		ann, path := s.reader("ann"), "/agents/"+s.agentID
		s.contains(ann.text(path), "passes over 1 write that can't be undone", "has been erased since")
		_, rewind := ann.fillIn(path)
		s.contains(rewind(), "The rewind is finished. It undid 1 write.")
		same(s.rig, s.value("a")+"/"+s.value("b"), "/1")
	})
}

func TestRewindStopsAtAConflictOrAnUnknownCommit(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		s.put("shelf__outside", "oldest", "1")
		s.commit = loseAnswer(false)
		s.put("shelf__outside", "lost", "1")
		s.commit = commitWell
		s.put("shelf__outside", "shared", "1")
		s.put("shelf__inside", "newest", "1")
		s.slots["shared"] = "a person's"
		s.silent.Store(true)

		rewind := func() string {
			_, send := s.reader("ann").fillIn("/agents/" + s.agentID)
			return send()
		}
		s.contains(rewind(), "The rewind stopped. It undid 1 write.", "It stopped at Set the slot shared", "the slot shared is now a person's")
		s.slots["shared"] = "1"
		s.contains(rewind(), "It undid 1 write.", "It stopped at Set the slot lost", "not known yet")
		same(s.rig, s.value("oldest"), "1")
		s.silent.Store(false)
		s.contains(rewind(), "The rewind is finished. It undid 1 write.", "3 writes, newest first")
		same(s.rig, s.value("oldest")+s.value("shared")+s.value("newest"), "")
	})
}

func TestALongRewindPausesAndSaysSo(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		for i := range 5 {
			s.put("shelf__outside", "a", fmt.Sprint(i))
		}
		s.commit = func(apply func()) error {
			s.clock.Advance(8 * time.Second)
			return commitWell(apply)
		}
		_, rewind := s.reader("ann").fillIn("/agents/" + s.agentID)
		s.contains(rewind(), "The rewind is not finished. It undid 3 writes.", "Continue: undo 2 writes")
		same(s.rig, s.value("a"), "1")
	})
}

func TestWhoSeesAnAgentsPage(t *testing.T) {
	eachShelf(t, gateway.Config{FourEyes: true}, func(s *shelf) {
		path := "/agents/" + s.agentID
		s.setOwnerGroups("test.user", "shelf.approver")
		s.person("max", "shelf.manager")
		ann, owner, stranger, root := s.reader("ann"), s.reader("owner"), s.reader("max"), s.administrator()
		s.want(ann.visit(path), http.StatusNotFound)
		s.contains(owner.open("/security")+owner.open("/approvals"), `href="`+path+`"`, `href="/agents"`)
		s.contains(root.open("/manage/agents"), `href="`+path+`"`)

		s.put("shelf__outside", "a", "1")
		s.write(func(tx *store.Tx) error { return s.identity.Revoke(s.Context(), tx, identity.Operator, s.agentID) })
		s.want(stranger.visit(path), http.StatusNotFound)
		s.lacks(stranger.open("/agents"), path)
		s.contains(ann.open("/agents"), path, "revoked")
		s.want(ann.visit(path+"?since=yesterday"), http.StatusBadRequest, "in UTC")

		s.contains(owner.text(path), "FOUR_EYES", "Nothing is left for you to undo")
		form, rewind := ann.fillIn(path)
		own, forced := owner.fillIn(path)
		for _, name := range []string{"since", "through", "shown"} {
			own.Set(name, form.Get(name))
		}
		s.contains(forced(), "It undid 0 writes")
		s.contains(rewind(), "It undid 1 write")
	})
}
