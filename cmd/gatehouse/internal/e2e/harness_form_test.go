package e2e

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

// A visitor is a browser without JavaScript. It follows redirects within its
// site, and stops at one that leads away.
type visitor struct {
	t      *testing.T
	base   string
	client *http.Client

	// cookies are all that the site has set, with their flags.
	cookies []*http.Cookie
}

func (s *server) visitor() *visitor { return newVisitor(s.t, s.url, s.client.Transport) }

func newVisitor(t *testing.T, base string, transport http.RoundTripper) *visitor {
	jar, err := cookiejar.New(nil)
	must(t, err)
	return &visitor{t: t, base: base, client: &http.Client{
		Jar: jar, Transport: transport, Timeout: patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// A page is where a visitor ended up.
type page struct {
	reply
	visitor *visitor
	address *url.URL
	root    *html.Node
}

// open takes a path, or a whole address on the site.
func (v *visitor) open(path string) page {
	v.t.Helper()
	return v.send(http.MethodGet, v.base+strings.TrimPrefix(path, v.base), nil, nil)
}

func (v *visitor) send(method, address string, form url.Values, header http.Header) page {
	v.t.Helper()
	return v.sendBody(method, address, form.Encode(), header)
}

func (v *visitor) sendBody(method, address, content string, header http.Header) page {
	v.t.Helper()
	for range 10 {
		request, err := http.NewRequestWithContext(v.t.Context(), method, address, strings.NewReader(content))
		must(v.t, err)
		request.Header.Set("Accept", "text/html")
		maps.Copy(request.Header, header)
		response, err := v.client.Do(request)
		must(v.t, err)
		body, err := io.ReadAll(response.Body)
		must(v.t, cmp.Or(err, response.Body.Close()))
		v.cookies = append(v.cookies, response.Cookies()...)

		if next, err := response.Location(); err == nil && strings.HasPrefix(next.String(), v.base+"/") && !strings.Contains(response.Header.Get("Location"), `\`) {
			method, address, content, header = http.MethodGet, next.String(), "", nil
			continue
		}
		root, err := html.Parse(strings.NewReader(string(body)))
		must(v.t, err)
		return page{reply{v.t, response.StatusCode, response.Header, string(body), nil}, v, request.URL, root}
	}
	v.t.Fatalf("too many redirects, at %s", address)
	return page{}
}

func attribute(n *html.Node, name string) (value string, present bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func textOf(n *html.Node) string {
	var words []string
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			words = append(words, strings.Fields(d.Data)...)
		}
	}
	return strings.Join(words, " ")
}

func elements(root *html.Node, tag string) (found []*html.Node) {
	for n := range root.Descendants() {
		if n.Type == html.ElementNode && n.Data == tag {
			found = append(found, n)
		}
	}
	return found
}

func (p page) text() string { return textOf(p.root) }

func (p page) is(status int) page {
	p.t.Helper()
	p.reply.is(status)
	return p
}

func (p page) isAt(path string) page {
	p.t.Helper()
	if p.address.Path != path || p.header.Get("Location") != "" {
		p.t.Fatalf("at %s (%d %s), want %s: %.1000s", p.address, p.status, p.header.Get("Location"), path, p.text())
	}
	return p
}

// leaves wants a 303 that leads away from the site, and says where to.
func (p page) leaves() *url.URL {
	p.t.Helper()
	if p.status != http.StatusSeeOther {
		p.t.Fatalf("got %d at %s, want 303: %.1000s", p.status, p.address, p.text())
	}
	address, err := url.Parse(p.header.Get("Location"))
	must(p.t, err)
	return address
}

// offers gives the values of the inputs that have this name, ticked or not.
func (p page) offers(name string) (values []string) {
	for _, input := range elements(p.root, "input") {
		if got, _ := attribute(input, "name"); got == name {
			value, _ := attribute(input, "value")
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

// A form holds what a browser would send for one button.
type form struct {
	visitor *visitor
	action  string
	values  url.Values
	header  http.Header
}

// form finds the first form with a button that says this.
func (p page) form(button string) form {
	p.t.Helper()
	for _, n := range elements(p.root, "form") {
		for _, b := range elements(n, "button") {
			if textOf(b) == button {
				return p.read(n, b)
			}
		}
	}
	p.t.Fatalf("no button says %q at %s (%d): %.1000s", button, p.address, p.status, p.text())
	return form{}
}

func (p page) read(n, button *html.Node) form {
	values := url.Values{}
	for _, field := range append(elements(n, "input"), button) {
		name, _ := attribute(field, "name")
		kind, _ := attribute(field, "type")
		value, hasValue := attribute(field, "value")
		_, checked := attribute(field, "checked")
		_, disabled := attribute(field, "disabled")
		tickable := kind == "checkbox" || kind == "radio"
		if tickable && !hasValue {
			value = "on"
		}
		if name != "" && !disabled && (checked || !tickable) {
			values.Add(name, value)
		}
	}
	own, _ := attribute(button, "formaction")
	shared, _ := attribute(n, "action")
	action, err := p.address.Parse(cmp.Or(own, shared))
	must(p.t, err)
	return form{p.visitor, action.String(), values, http.Header{
		"Content-Type": {"application/x-www-form-urlencoded"}, "Origin": {p.visitor.base}, "Sec-Fetch-Site": {"same-origin"},
		"Referer": {p.address.String()},
	}}
}

// set replaces a field's values. With none, it clears a checkbox.
func (f form) set(name string, values ...string) form {
	f.values[name] = values
	return f
}

func (f form) submit() page {
	f.visitor.t.Helper()
	return f.visitor.send(http.MethodPost, f.action, f.values, f.header)
}

// signIn fills in the sign-in page, with the password of these tests.
func (p page) signIn(user string) page {
	p.t.Helper()
	return p.isAt("/signin").form("Sign in").set("username", user).set("password", password).submit()
}
