package e2e

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/chromedp/chromedp"
)

// A slowLink is a proxy that can lose the answer to a form, as a second click does.
// Its server has no process of its own.
type slowLink struct {
	*server

	// While lose is set, the next form runs to its end, and its answer never arrives.
	lose atomic.Bool
	lost chan struct{}
}

const lostPath = "/an-answer-was-lost"

func (s *site) serveOverSlowLink() *slowLink {
	s.t.Helper()
	l := &slowLink{lost: make(chan struct{}, 1)}
	var target atomic.Pointer[url.URL]
	forward := &httputil.ReverseProxy{Transport: &http.Transport{DisableKeepAlives: true}, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target.Load()) }}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == lostPath:
			select {
			case <-l.lost:
			case <-r.Context().Done():
			}
		case r.Method == http.MethodPost && l.lose.CompareAndSwap(true, false):
			forward.ServeHTTP(httptest.NewRecorder(), r)
			l.lost <- struct{}{}
			<-r.Context().Done()
		default:
			forward.ServeHTTP(w, r)
		}
	}))
	s.t.Cleanup(proxy.Close)
	l.server = &server{site: s, url: proxy.URL, client: &http.Client{Timeout: patience, Transport: proxy.Client().Transport}}
	l.url = l.byName()
	address, err := url.Parse(s.with("GATEHOUSE_PUBLIC_URL=" + l.url).serve().url)
	must(s.t, err)
	target.Store(address)
	return l
}

// doubleClick presses a button, and again once the server has answered into the void.
// That of a passkey or a consent is pressed twice at once, as a script must ignore the second.
func (b *browser) doubleClick(l *slowLink, text string) *browser {
	b.t.Helper()
	scripted := script[bool](b, `words => { window.oldPage = true; return `+findVisible+`("button", words).form.matches("[data-passkey], .consent") }`, text)
	l.lose.Store(!scripted)
	script[chromedp.Void](b, `(words, lost) => {
		const button = `+findVisible+`("button", words);
		(lost ? fetch(lost) : Promise.resolve()).then(() => button.click());
		button.click();
	}`, text, map[bool]string{false: lostPath}[scripted])
	eventually(b.t, "the double click on "+text+" leads to a page", func() bool {
		ctx, cancel := context.WithTimeout(b.tab, patience)
		defer cancel()
		arrived, _ := chromedp.Run(ctx, chromedp.Evaluate[bool](`!window.oldPage && document.readyState === "complete"`)) // it fails between two pages
		return arrived
	})
	return b
}

func (b *browser) reload() *browser {
	b.t.Helper()
	return b.load("reload", evaluate[chromedp.Void](`() => location.reload()`))
}

// back fails on the browser's own error page.
func (b *browser) back() *browser {
	b.t.Helper()
	b.load("go back", evaluate[chromedp.Void](`() => history.back()`))
	if address := script[string](b, `() => location.href`); !strings.HasPrefix(address, "http") {
		b.t.Fatalf("Back leads to %s: %s", address, b.text())
	}
	return b
}

// entered lists what the form with this button holds, less its token and any password.
func (b *browser) entered(button string) string {
	b.t.Helper()
	return script[string](b, `words => {
		const form = `+findVisible+`("button", words).form;
		return [...new FormData(form)].filter(([name, value]) => name !== "csrf" && typeof value === "string" && form.elements[name].type !== "password")
			.map(([name, value]) => name + "=" + value).join("\n");
	}`, button)
}

func (b *browser) chooseFile(name, content string) *browser {
	b.t.Helper()
	script[chromedp.Void](b, `(name, content) => {
		const chosen = new DataTransfer();
		chosen.items.add(new File([content], name));
		document.querySelector("[type=file]").files = chosen.files;
	}`, name, content)
	return b
}
