package page

import (
	"embed"
	"html/template"
	"io/fs"
	"path"
	"sync"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

//go:embed templates/*.html static
var files embed.FS

// Files are what a package embeds: templates/NAME.html for each page,
// templates/_NAME.html for partials, and static/ for what browsers fetch.
type Files struct {
	FS embed.FS

	// Funcs are those that its templates need beyond this package's.
	Funcs template.FuncMap
}

// templates holds each page with the layout. A page is parsed on first use, so
// a gateway that only agents call spends no memory on it.
type templates map[string]func() *template.Template

// add takes the pages in from, each with the partials and functions of with.
func (t templates) add(from embed.FS, with []Files) {
	pages, _ := fs.Glob(from, "templates/[^_]*.html") // the pattern is well-formed
	for _, file := range pages {
		t[path.Base(file)] = sync.OnceValue(func() *template.Template { return parsePage(from, file, with) })
	}
}

// parsePage parses the page last, as it overrides the layout's blocks.
func parsePage(from embed.FS, file string, with []Files) *template.Template {
	t := template.New("")
	for _, f := range with {
		t.Funcs(f.Funcs)
		partials, _ := fs.Glob(f.FS, "templates/_*.html") // the pattern is well-formed
		if len(partials) > 0 {
			template.Must(t.ParseFS(f.FS, partials...))
		}
	}
	return template.Must(t.ParseFS(from, file))
}

func baseFuncs(static staticFiles) template.FuncMap {
	return template.FuncMap{
		"asset":          static.url,
		"count":          message.NewPrinter(language.English).Sprint,
		"date":           func(t time.Time) string { return t.UTC().Format("2\u00a0Jan\u00a02006") },
		"dateTime":       dateTime,
		"isoDate":        func(t time.Time) string { return t.UTC().Format(time.DateOnly) },
		"plural":         Plural,
		"splitBackticks": splitBackticks,
		"splitInvisible": splitInvisible,
	}
}

func dateTime(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") }
