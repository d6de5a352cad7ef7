package page

import (
	"bytes"
	"cmp"
	"fmt"
	"html/template"
	"net/http"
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
	User            string
	Notice, Warning string
	NoticeSlot      template.HTML
	Nav             []NavLink
	Page            Data

	visit *Visit
}

// CSRF is what the partial "csrf" holds.
func (l layoutData) CSRF() string { return l.visit.CSRFToken() }

// A NavLink leads to a section of the console.
type NavLink struct {
	Label, Path string
	Badge       string

	// Current is set by Render.
	Current bool
}

// Render answers with a page, and the notice that waits for it, if any. If it
// answers a form, that has changed nothing.
func (v *Visit) Render(status int, data Data) error {
	load, ok := v.templates[data.Template()]
	if !ok {
		return fmt.Errorf("this route has no template %s", data.Template())
	}
	if editor, ok := data.(Editor); ok {
		if redirected, err := v.pinEditor(editor); redirected || err != nil {
			return err
		}
	}
	layout := layoutData{
		Notice: v.TakeCookie(noticeCookie), Warning: cmp.Or(v.warning, v.TakeCookie(warningCookie)), NoticeSlot: noticeSlot,
		Page: data, visit: v,
	}
	if v.Principal.Credential != nil {
		layout.User, layout.Nav = v.User(), v.navLinks()
	}
	var body bytes.Buffer
	if err := load().ExecuteTemplate(&body, "layout", layout); err != nil {
		return err
	}
	v.answer = &answer{status: status, page: body.Bytes()}
	return nil
}

// RenderResult is Render for a form that changed something, and has more to show
// than a notice, such as a secret. The page can be seen again for 15 minutes.
func (v *Visit) RenderResult(data Data) error {
	v.formID = ""
	if err := v.Render(http.StatusOK, data); err != nil {
		return err
	}
	v.answer.changed = true
	return nil
}

func (v *Visit) navLinks() []NavLink {
	links := v.Navigation(v)
	section, _, _ := strings.Cut(v.Request.URL.Path[1:], "/")
	for i := range links {
		links[i].Current = links[i].Path == "/"+section
	}
	return links
}
