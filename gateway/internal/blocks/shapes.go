package blocks

import (
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An optional member that is malformed is left out, and its block is kept.
type optional[T any] struct{ value *T }

func (o *optional[T]) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, &o.value) != nil {
		o.value = nil
	} else if checked, ok := any(o.value).(interface{ valid() bool }); ok && o.value != nil && !checked.valid() {
		o.value = nil
	}
	return nil
}

func (o optional[T]) MarshalJSON() ([]byte, error) {
	return json.Marshal(o.value, json.Deterministic(true))
}

type meta map[string]jsontext.Value

type common struct {
	Type        string                `json:"type"`
	Annotations optional[annotations] `json:"annotations,omitzero"`
	Meta        optional[meta]        `json:"_meta,omitzero"`
}

type annotations struct {
	Audience     optional[audience]  `json:"audience,omitzero"`
	Priority     optional[priority]  `json:"priority,omitzero"`
	LastModified optional[time.Time] `json:"lastModified,omitzero"`
}

type audience []string

func (a audience) valid() bool {
	return !slices.ContainsFunc(a, func(role string) bool { return role != "user" && role != "assistant" })
}

type priority float64

func (p priority) valid() bool { return 0 <= p && p <= 1 }

// media is an image or audio. Data is bytes, so that it decodes only from base64.
type media struct {
	common
	Data     []byte  `json:"data"`
	MIMEType *string `json:"mimeType"`
}

func (m *media) check() error {
	if m.Data == nil || m.MIMEType == nil {
		return errors.New("it needs `data` and a `mimeType`")
	}
	return nil
}

type embedded struct {
	common
	Resource struct {
		URI      uri              `json:"uri"`
		MIMEType optional[string] `json:"mimeType,omitzero"`
		Text     *string          `json:"text,omitzero"`
		Blob     []byte           `json:"blob,omitzero"`
		Meta     optional[meta]   `json:"_meta,omitzero"`
	} `json:"resource"`
}

func (e *embedded) check() error {
	if !e.Resource.URI.valid() || e.Resource.Text == nil && e.Resource.Blob == nil {
		return errors.New("its `resource` needs an absolute `uri`, and a `text` or a `blob`")
	}
	return nil
}

type link struct {
	common
	URI         uri              `json:"uri"`
	Name        *string          `json:"name"`
	Title       optional[string] `json:"title,omitzero"`
	Description optional[string] `json:"description,omitzero"`
	MIMEType    optional[string] `json:"mimeType,omitzero"`
	Size        optional[int64]  `json:"size,omitzero"`
	Icons       optional[icons]  `json:"icons,omitzero"`
}

func (l *link) check() error {
	if !l.URI.valid() || l.Name == nil {
		return errors.New("it needs an absolute `uri` and a `name`")
	}
	return nil
}

type icons []icon

type icon struct {
	Source   uri                `json:"src"`
	MIMEType optional[string]   `json:"mimeType,omitzero"`
	Sizes    optional[[]string] `json:"sizes,omitzero"`
	Theme    optional[theme]    `json:"theme,omitzero"`
}

func (list icons) valid() bool {
	return !slices.ContainsFunc(list, func(i icon) bool { return !i.Source.valid() })
}

type theme string

func (t theme) valid() bool { return t == "light" || t == "dark" }

type uri string

// valid also asks what a browser's parser does of a port and a web address, as some clients use one.
func (u uri) valid() bool {
	parsed, err := url.Parse(string(u))
	if err != nil || !parsed.IsAbs() {
		return false
	}
	if _, err := strconv.ParseUint(parsed.Port(), 10, 16); err != nil && parsed.Port() != "" {
		return false
	}
	needsHost := parsed.Port() != "" || parsed.User != nil || slices.Contains([]string{"http", "https", "ws", "wss", "ftp"}, parsed.Scheme)
	return (parsed.Hostname() != "" || !needsHost) && !strings.ContainsAny(parsed.Host, "<>")
}
