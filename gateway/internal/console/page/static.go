package page

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"

	"github.com/labstack/echo/v4"
)

// staticFiles has the static files of all packages, by name.
type staticFiles map[string]staticFile

type staticFile struct {
	from fs.FS

	// url has the content's hash in it, so browsers can keep the file.
	url string
}

// add panics if two packages use one name for different files.
func (s staticFiles) add(from embed.FS) {
	paths, _ := fs.Glob(from, "static/*") // the pattern is well-formed
	for _, p := range paths {
		content, _ := from.ReadFile(p) // it was just listed
		name, url := path.Base(p), fmt.Sprintf("/%s?v=%.6x", p, sha256.Sum256(content))
		if other, taken := s[name]; taken && other.url != url {
			panic("two static files of the console are named " + name)
		}
		s[name] = staticFile{from: from, url: url}
	}
}

func (s staticFiles) url(name string) (string, error) {
	file, ok := s[name]
	if !ok {
		return "", fmt.Errorf("there is no static file %s", name)
	}
	return file.url, nil
}

func (s staticFiles) serve(c echo.Context) error {
	name := c.Param("name")
	file, ok := s[name]
	if !ok {
		return echo.ErrNotFound
	}
	c.Response().Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	http.ServeFileFS(c.Response(), c.Request(), file.from, "static/"+name)
	return nil
}
