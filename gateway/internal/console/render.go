package console

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"html/template"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// templates holds each page with the layout. A page is parsed on first use, so
// a gateway that only agents call spends no memory on it.
type templates map[string]func() *template.Template

func parseTemplates() templates {
	assets := map[string]string{}
	names, _ := fs.Glob(files, "static/*") // the pattern is well-formed
	for _, name := range names {
		content, _ := files.ReadFile(name)
		assets[path.Base(name)] = fmt.Sprintf("/%s?v=%.6x", name, sha256.Sum256(content))
	}
	funcs := template.FuncMap{
		"asset":   func(name string) string { return assets[name] },
		"date":    func(t time.Time) string { return t.UTC().Format("2\u00a0Jan\u00a02006") },
		"moment":  func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") },
		"count":   message.NewPrinter(language.English).Sprint,
		"day":     func(t time.Time) string { return t.UTC().Format(time.DateOnly) },
		"phrases": phrases,
		"plural":  plural,
		"reveal":  reveal,
		"tone":    tone,
	}
	all := templates{}
	pages, _ := fs.Glob(files, "templates/[^_]*.html")
	for _, page := range pages {
		all[strings.TrimSuffix(path.Base(page), ".html")] = sync.OnceValue(func() *template.Template {
			return template.Must(template.New("").Funcs(funcs).ParseFS(files, "templates/_*.html", page))
		})
	}
	return all
}

// A frame is what surrounds every page.
type frame struct {
	User, CSRF string
	Notice     string
	Nav        []navLink
	Page       any
}

type navLink struct {
	Label, Path string
	Badge       string
	Current     bool
}

func (v *visit) render(status int, name string, page any) error {
	f := frame{Notice: v.takeCookie(noticeCookie), Page: page}
	if v.who.Credential != nil {
		f.User, f.CSRF, f.Nav = v.user(), v.csrfToken(), v.navigation()
	}
	// A template that fails must not leave half a page with status 200.
	var body bytes.Buffer
	if err := v.templates[name]().ExecuteTemplate(&body, "layout", f); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, err := body.WriteTo(v.w)
	return err
}

func (v *visit) navigation() []navLink {
	links := []navLink{{Label: "Home", Path: "/"}, {Label: "Approvals", Path: "/approvals", Badge: v.waitingBadge()}}
	if v.who.View.Find(v.MetaTool) != nil {
		links = append(links, navLink{Label: "Records", Path: "/records"})
	}
	if v.isAdmin() {
		links = append(links, navLink{Label: "Audit", Path: "/audit"}, navLink{Label: "Admin", Path: "/manage"})
	}
	links = append(links, navLink{Label: "Security", Path: "/security"})
	section, _, _ := strings.Cut(v.r.URL.Path[1:], "/")
	for i := range links {
		links[i].Current = links[i].Path == "/"+section
	}
	return links
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
