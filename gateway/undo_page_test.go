package gateway_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway"
)

func TestTheUndoPageShowsTheCallOnlyToThoseWhoMayUndo(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		const call = `shelf__outside {"argument_names":["hold","slot","value"]}`
		s.call(s.agent, "shelf__outside", `{"slot":"a","value":"1","hold":true}`)
		ann := s.reader("ann")
		id := ann.find("/approvals", `href="/approvals/(\w+)"`)[0]
		s.want(s.post(s.approver, "/api/approve/"+id, ""), http.StatusOK)
		s.contains(ann.text("/undo/"+id), "Undo: Set the slot a", "Approved byann", call)
		s.lacks(s.reader("owner").text("/undo/"+id), "argument_names")

		s.exec(`DELETE FROM audit WHERE tool = 'shelf__outside'`)
		s.contains(ann.text("/undo/"+id), "Undo: Set the slot a", "What the undo will change")
	})
}

func TestARefusedUndoSaysWhyOnce(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		final := s.undo(s.put("shelf__outside", "a", "1", `"refuse":"It can't be undone, as it took a number."`))
		s.want(final, http.StatusConflict, "took a number")
		same(s.rig, strings.Count(final.body, "be undone"), 1)

		id := s.put("shelf__outside", "b", "1")
		s.put("shelf__outside", "b", "2")
		s.contains(s.reader("ann").open("/undo/"+id), "be undone now, because of a conflict", "<li><bdi>the slot b is now 2</bdi></li>")
		s.want(s.undo(id), http.StatusConflict, "was not undone, because of a conflict")
	})
}
