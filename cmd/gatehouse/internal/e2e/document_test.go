package e2e

import (
	"strings"
	"testing"
)

func TestAnAgentsLinkGivesAPersonThePDF(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.person("ada", "base.user,invoicing.user")
	s.person("bob", "crm.user")
	srv := s.serve()
	ada := srv.restLogin("ada")
	party := ada.run("party/create", object{"name": "Pat Example"}).text("id")
	id := ada.run("invoice/create", object{"party_id": party, "lines": []object{{"description": "Tea", "unit_price_minor": 250}}}).text("id")
	path := "/records/invoice/" + id + ".pdf"

	link := content(srv.session(s.token("ada", "invoicing.user")).call("invoice__pdf", object{"id": id}), false).text("value.url")
	if link != srv.url+path {
		t.Fatalf("got the link %s", link)
	}
	srv.visitor().open(link).signIn("bob").is(404)
	v := srv.visitor()
	if file := v.open(link).signIn("ada").is(200); !strings.HasPrefix(file.body, "%PDF-") || file.header.Get("Cache-Control") != "no-store" {
		t.Errorf("got %v %.100q", file.header, file.body)
	}
	v.open("/records/invoice/unknown.pdf").is(404)
	v.open("/records/party/" + party + ".pdf").is(404)
	v.open("/records/invoice/" + id + "/run/pdf").is(404)

	wantWords(t, v.open("/records/invoice/"+id).body, `href="`+path+`"`)
	wantNoWords(t, v.open("/records/party/"+party).body, ".pdf")
}
