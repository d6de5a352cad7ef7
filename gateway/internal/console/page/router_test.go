package page

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/gatehouse/gatehouse/gateway/internal/memory"
)

type missingPage struct{}

func (missingPage) Template() string { return "missing.html" }

func testRouter(t *testing.T) (Router, func(method, path string) *httptest.ResponseRecorder) {
	e := echo.New()
	counter := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "test"}, []string{"limit"})
	return NewRouter(e, Config{Log: slog.New(slog.DiscardHandler), StrangersMemory: memory.New(memory.ForStrangers(), counter, counter)}), func(method, path string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		e.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), method, "http://localhost"+path, nil))
		return w
	}
}

func TestAnErrorIsAPageOrJSONAsItsRouteSays(t *testing.T) {
	r, send := testRouter(t)
	refuse := func(*Visit) error { return NewError(http.StatusConflict, "Not now.") }
	r.Post("/form", refuse)
	r.PostJSON("/script", refuse)
	for path, want := range map[string]string{"/form": "<bdi>Not now.</bdi>", "/script": `{"error":"Not now."}`} {
		if w := send(http.MethodPost, path); w.Code != http.StatusConflict || !strings.Contains(w.Body.String(), want) {
			t.Errorf("%s: got %d %s", path, w.Code, w.Body)
		}
	}
}

func TestDataWithoutItsTemplateIsAFault(t *testing.T) {
	r, send := testRouter(t)
	r.Get("/", func(v *Visit) error { return v.Render(http.StatusOK, missingPage{}) })
	if w := send(http.MethodGet, "/"); w.Code != http.StatusInternalServerError || strings.Contains(w.Body.String(), "missing") {
		t.Errorf("got %d %s", w.Code, w.Body)
	}
}

func TestOnlyStaticFilesAreServed(t *testing.T) {
	r, send := testRouter(t)
	r.Get("/", func(v *Visit) error { return v.Render(http.StatusOK, ErrorPage{}) })
	styles := regexp.MustCompile(`/static/console\.css\?v=\w+`).FindString(send(http.MethodGet, "/").Body.String())
	if w := send(http.MethodGet, styles); w.Code != http.StatusOK || !strings.Contains(w.Header().Get("Cache-Control"), "immutable") {
		t.Errorf("%q: got %d %v", styles, w.Code, w.Header())
	}
	for _, name := range []string{"absent.css", "error.html", "..%2Ftemplates%2Ferror.html"} {
		if w := send(http.MethodGet, "/static/"+name); w.Code != http.StatusNotFound {
			t.Errorf("%s: got %d", name, w.Code)
		}
	}
}
