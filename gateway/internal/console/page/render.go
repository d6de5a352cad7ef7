package page

import (
	"bytes"
	"fmt"
	"strings"
)

// Data is what a page shows. Each template has one type of data, which it gets
// as .Page.
type Data interface {
	// Template is the name of the page's file in its package's templates/.
	Template() string
}

// layoutData is the root of every template's data.
type layoutData struct {
	User, CSRF string
	Notice     string
	Nav        []NavLink
	Page       Data
}

// A NavLink leads to a section of the console.
type NavLink struct {
	Label, Path string
	Badge       string

	// Current is set by Render.
	Current bool
}

// Render answers with a page, and the notice that waits for it, if any.
func (v *Visit) Render(status int, data Data) error {
	load, ok := v.templates[data.Template()]
	if !ok {
		return fmt.Errorf("this route has no template %s", data.Template())
	}
	layout := layoutData{Notice: v.TakeCookie(noticeCookie), Page: data}
	if v.Principal.Credential != nil {
		layout.User, layout.CSRF, layout.Nav = v.User(), v.CSRFToken(), v.navLinks()
	}
	// A template that fails must not leave half a page with status 200.
	var body bytes.Buffer
	if err := load().ExecuteTemplate(&body, "layout", layout); err != nil {
		return err
	}
	v.Response.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.Response.WriteHeader(status)
	_, err := body.WriteTo(v.Response)
	return err
}

func (v *Visit) navLinks() []NavLink {
	links := v.Navigation(v)
	section, _, _ := strings.Cut(v.Request.URL.Path[1:], "/")
	for i := range links {
		links[i].Current = links[i].Path == "/"+section
	}
	return links
}
