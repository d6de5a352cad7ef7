package business_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/gatehouse/gatehouse/modules/business/internal/pdf/pdftest"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// installPrinted replaces texts in testdata/printed.toml, given in pairs.
func (r *rig) installPrinted(changes ...string) {
	text, err := os.ReadFile("testdata/printed.toml")
	r.must(err)
	r.must(r.installKit("bill", "1.0.0", strings.NewReplacer(changes...).Replace(string(text))))
}

// personWith signs in a new person who holds only these groups.
func (r *rig) personWith(groups ...string) client {
	name := strings.Join(groups, "-")
	password, err := r.identity.HashPassword(r.Context(), ownerPassword)
	r.must(err)
	r.must(r.store.Write(r.Context(), func(tx *store.Tx) error {
		return r.identity.AddUser(r.Context(), tx, identity.Operator, name, groups, password)
	}))
	_, token, err := r.identity.Login(r.Context(), identity.Attempt{Name: name, Password: ownerPassword})
	r.must(err)
	return client{rig: r, token: token}
}

func (c client) download(path string, status int) *httptest.ResponseRecorder {
	c.Helper()
	req, answer := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	req.Header.Set("Authorization", "Bearer "+c.token)
	if c.handler.ServeHTTP(answer, req); answer.Code != status {
		c.Fatalf("%s: got %d, want %d: %.300q", path, answer.Code, status, answer.Body)
	}
	return answer
}

// printed is the text of a record's PDF.
func (c client) printed(model, id string) string {
	c.Helper()
	return pdftest.Text(c, c.download("/api/"+model+"/"+id+".pdf", http.StatusOK).Body.Bytes())
}

func TestADocumentShowsItsRecord(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.installPrinted()
		p := r.person()
		party := p.ok("party__create", `{"name":"Жанна 山田","city":"Oslo"}`).at("value.id")
		// Each line's tax, rounded alone, would add up to another sum.
		bill := p.ok("bill__create", `{"code":"B/1\"; ü","party_id":"`+party+`","lines":[
			{"item":"Tea","quantity":1.5,"rate_bp":1900,"amount_minor":3},{"item":"Jam","quantity":1200,"rate_bp":887.5,"amount_minor":100000},
			{"item":"Pen","rate_bp":1900,"amount_minor":3},{"item":"Gift","amount_minor":7},{"item":"Map","rate_bp":0,"amount_minor":1}]}`)
		id := bill.at("value.id")
		r.contains(p.printed("bill", id), "Corner Stall", `Bill B/1"; ü DRAFT Page 1 of 1`, "Жанна 山田", "Oslo", "Stage open",
			"Item Quantity Amount (EUR) Tea 1.5 0.03 Jam 1,200 1,000.00 Pen 0.03",
			"Rate Net (EUR) Tax (EUR) 0% 0.08 0.00 8.875% 1,000.00 88.75 19% 0.06 0.01 Net 1,000.14 EUR Tax 88.76 EUR Thank you.")

		header := p.download("/api/bill/"+id+".pdf", http.StatusOK).Header()
		for name, want := range map[string]string{"Content-Type": "application/pdf", "Cache-Control": "no-store", "Content-Disposition": "inline; filename=Bill-B-1.pdf"} {
			if header.Get(name) != want {
				r.Errorf("%s: got %q", name, header.Get(name))
			}
		}
		file, err := base64.StdEncoding.DecodeString(p.ok("bill__pdf", `{"id":"`+id+`"}`).at("value.pdf"))
		r.must(err)
		r.contains(pdftest.Text(r, file), "Tax 88.76 EUR")
		r.contains(r.auditLog(), "bill__pdf")
		r.lacks(r.auditLog(), "Жанна", "JVBER")

		for currency, want := range map[string]string{"JPY": "-1,500", "KWD": "-1.500"} {
			text := p.printed("bill", p.ok("bill__create", `{"stage":"sent_out","currency":"`+currency+`","lines":[
				{"item":"Tea","discount_bp":1250,"amount_minor":-1500},{"item":"Jam","amount_minor":0}]}`).at("value.id"))
			r.contains(text, "Refund Page 1", "Stage sent out", fmt.Sprintf("Item Discount Amount (%s) Tea 12.5%% %s Jam 0", currency, want), "Net "+want+" "+currency)
			r.lacks(text, "DRAFT", "Thank you", "To ")
		}
		r.contains(p.printed("bill", p.ok("bill__create", `{}`).at("value.id")), "Net 0.00 EUR")
	})
}

func TestADocumentFollowsTheCallersRights(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.installPrinted()
		p := r.person()
		party := p.ok("party__create", `{"name":"Pat Example","city":"Oslo"}`).at("value.id")
		id := p.ok("bill__create", `{"party_id":"`+party+`","margin":"Plenty","buyer":"Sam Sample"}`).at("value.id")
		path := "/api/bill/" + id + ".pdf"
		r.contains(p.printed("bill", id), "Pat Example", "Oslo", "Margin Plenty", "Buyer Sam Sample")

		text := r.personWith("kit.user").printed("bill", id)
		r.contains(text, "DRAFT · INCOMPLETE", "The whole document needs base.user.", "Sam Sample")
		r.lacks(text, "Pat", "Oslo", "Plenty")
		r.lacks(r.personWith("kit.user", "base.user").printed("bill", id), "INCOMPLETE", "Plenty")

		for _, scopes := range [][]string{{"kit.user"}, {"kit.user", "kit.manager", "base.user", "privacy.unmasked"}} {
			agent := r.agent(scopes...)
			for _, answer := range []reply{agent.ok("bill__pdf", `{"id":"`+id+`"}`), agent.get(path), agent.post("/api/bill/pdf", `{"id":"`+id+`"}`)} {
				if want := `{"note":"Give this link to a person, who signs in to get the PDF.","url":"/records/bill/` + id + `.pdf"}`; answer.at("value") != want {
					r.Errorf("%v: got %.300s", scopes, answer.text)
				}
			}
			agent.download("/api/bill/unknown.pdf", http.StatusNotFound)
			agent.download("/records/bill/"+id+".pdf", http.StatusSeeOther)
			r.contains(agent.get("/api/openapi.json").text, `"/api/bill/{id}.pdf"`)
			r.lacks(agent.get("/api/openapi.json").text, "application/pdf")
		}
		r.agent("base.user").download(path, http.StatusNotFound)
		client{rig: r, token: "wrong"}.download(path, http.StatusUnauthorized)
	})
}

func TestWhatHasNoDocumentIsNotFound(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.installPrinted()
		p := r.person()
		scan := p.ok("scan__create", `{}`).at("value.id")
		for _, path := range []string{"bill/unknown", "bill/", "bill/%00", "bill/%FF", "bill/" + strings.Repeat("x", 200), "bill/" + scan, "nothing/" + scan, "scan/" + scan} {
			p.download("/api/"+path+".pdf", http.StatusNotFound)
		}
		p.download("/api/bill/list", http.StatusMethodNotAllowed)

		// The model's own action keeps its name, and only a POST runs it.
		r.want(p.ok("scan__get", `{"id":"`+scan+`"}`), "value.done=false")
		r.want(p.ok("scan__pdf", `{"id":"`+scan+`"}`), "value.done=true")
		openAPI := p.get("/api/openapi.json").text
		r.contains(openAPI, `"/api/bill/{id}.pdf"`, "application/pdf")
		r.lacks(openAPI, "/api/scan/{id}.pdf")
		described, err := openapi3.NewLoader().LoadFromData([]byte(openAPI))
		r.must(err)
		described.Info.Version = "test" // the rig has none
		r.must(described.Validate(r.Context()))
	})
}

func TestTaxByRateThatDoesNotAddUpIsRefused(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.installPrinted("sum_per_rate(lines.map(l, l.amount_minor), lines.map(l, l.rate_bp))", "round_div(sum(lines.map(l, l.amount_minor)), 2)")
		p := r.person()
		id := p.ok("bill__create", `{"lines":[{"rate_bp":1,"amount_minor":1},{"rate_bp":2,"amount_minor":1}]}`).at("value.id")
		r.contains(p.download("/api/bill/"+id+".pdf", http.StatusBadRequest).Body.String(), "`tax_minor` is not the sum of its parts")
	})
}
