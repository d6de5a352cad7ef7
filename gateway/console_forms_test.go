package gateway_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"
)

// submit sends a form, and gives the words of the page that it leads to.
func (r reader) submit(path string, form url.Values) string {
	r.Helper()
	request := httptest.NewRequest(http.MethodPost, path, strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	cookies := map[string]*http.Cookie{r.cookie.Name: r.cookie}
	for {
		request.Header.Set("Accept", "text/html")
		for _, cookie := range cookies {
			request.AddCookie(cookie)
		}
		response := httptest.NewRecorder()
		r.handler.ServeHTTP(response, request)
		if response.Code != http.StatusSeeOther {
			return markup.ReplaceAllString(response.Body.String(), "")
		}
		for _, line := range response.Header().Values("Set-Cookie") {
			cookie, err := http.ParseSetCookie(line)
			r.must(err)
			cookies[cookie.Name] = cookie
		}
		request = httptest.NewRequest(http.MethodGet, response.Header().Get("Location"), nil)
	}
}

func TestAFormThatIsSentAgainMuchLater(t *testing.T) {
	eachRig(t, func(r *rig) {
		root := r.administrator()
		id, _ := r.issue("root", "test.user")
		form := url.Values{"id": {id}, "csrf": root.find("/security", `name="csrf" value="([^"]+)"`)[:1]}
		revoke := func() string { return root.submit("/security/revoke", form) }
		r.contains(revoke(), "Revoked.")
		r.contains(revoke(), "Revoked.")

		r.clock.Advance(time.Minute)
		later := revoke()
		r.contains(later, "You already sent this form on 1 Jan 2026, 00:00 UTC")
		r.lacks(later, "Revoked.")

		r.clock.Advance(24 * time.Hour)
		r.contains(revoke(), "open for over a day", "If you have sent it before")

		r.clock.Advance(14 * 24 * time.Hour)
		root.cookie.Value = "ended"
		r.contains(revoke(), "Nothing was done, as you are not signed in")
	})
}
