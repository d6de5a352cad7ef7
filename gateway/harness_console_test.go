package gateway_test

import (
	"encoding/base64"
	"encoding/csv"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// A reader opens the console's pages, in a session that outlasts moves of the clock.
type reader struct {
	*rig
	cookie *http.Cookie
}

func (r *rig) reader(user string) reader {
	id, secret := r.issue(user, "test.user")
	r.exec(`UPDATE credentials SET kind = $1 WHERE id = $2`, string(identity.BrowserSession), id)
	sealed := r.store.Seal([]byte(secret), "cookie/"+page.SessionCookie)
	return reader{r, &http.Cookie{Name: page.SessionCookie, Value: base64.RawURLEncoding.EncodeToString(sealed)}}
}

func (r *rig) administrator() reader {
	r.person("root", "platform.admin")
	return r.reader("root")
}

func (r reader) open(path string) string {
	r.Helper()
	request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.AddCookie(r.cookie)
	r.handler.ServeHTTP(response, request)
	if response.Code != http.StatusOK {
		r.Fatalf("%s: got %d: %s", path, response.Code, response.Body)
	}
	return response.Body.String()
}

var markup = regexp.MustCompile(`<[^>]*>`)

// text has the words of a page.
func (r reader) text(path string) string {
	r.Helper()
	return strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(r.open(path), ""))), " ")
}

// find gives the first group of each match in a page.
func (r reader) find(path, pattern string) (found []string) {
	r.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(r.open(path), -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

// export gives some cells of each line of Audit's CSV, oldest line first.
func (r reader) export(query string, columns ...string) string {
	r.Helper()
	records, err := csv.NewReader(strings.NewReader(r.open("/audit/export?" + query))).ReadAll()
	r.must(err)
	var lines []string
	for _, record := range slices.Backward(records[1:]) {
		var cells []string
		for _, name := range columns {
			cells = append(cells, record[slices.Index(records[0], name)])
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return strings.Join(lines, "\n")
}

// deleteLog does what a collector does with the rows that it has.
func (r *rig) deleteLog(through string) {
	r.Helper()
	r.want(r.send(httptest.NewRequest(http.MethodDelete, "/audit/before/"+through, nil), "indexer"), http.StatusOK)
}
