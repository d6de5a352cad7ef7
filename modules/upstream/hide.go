package upstream

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/personal"
)

const (
	// standIn is what is kept, and shown to an approver, in place of a value.
	standIn = "[personal]"

	withheldNote = "The call ran. A part of its answer is withheld, as none of the tool's personal fields was found, and that part may hold their values. " +
		"If you need it, ask an operator to check personal_results in the module's manifest."
)

// A hiding is what an agent must not read in the answer to one call.
type hiding struct {
	fields   [][]string
	restored []personal.Value

	// outbox, if set, has what other calls sent to the recipient.
	outbox    tool.Outbox
	recipient string
}

// encode returns a body with a stand-in and a span for each personal value. The
// gateway takes no spans for an error, so there it writes the call's own tokens.
func (h *hiding) encode(ctx context.Context, b body) (json.RawMessage, []tool.Span, error) {
	known, err := h.known(ctx)
	if err != nil {
		return nil, nil, err
	}
	if h == nil || len(known) == 0 && len(h.fields) == 0 {
		text, err := encode(b, "")
		return text, nil, err
	}
	finder := personal.NewFinder(h.fields, known)
	learner := bodyWriter{find: finder.Learn}
	if learner.body(b); learner.err != nil {
		return nil, nil, learner.err
	}
	if len(h.fields) > 0 && !finder.MetField() && b.Error == "" {
		b = withoutProse(b)
	}
	w := bodyWriter{find: finder.Find, isError: b.Error != ""}
	w.body(b)
	return w.text, w.spans, w.err
}

// known has the call's own values first, so that an echo gets their tokens.
func (h *hiding) known(ctx context.Context) ([]personal.Value, error) {
	if h == nil {
		return nil, nil
	}
	known := slices.Clone(h.restored)
	if h.outbox == nil {
		return known, nil
	}
	for _, recipient := range []string{h.recipient, h.joinedRecipient()} {
		sent, err := h.outbox.Sent(ctx, recipient)
		if err != nil {
			return nil, fmt.Errorf("reading what was sent to the server before: %w", err)
		}
		known = slices.Grow(known, len(sent))
		for _, value := range sent {
			known = append(known, personal.Value{Text: value.Text, Field: value.Field, Lookup: value.Lookup, Joined: recipient != h.recipient})
		}
	}
	return known, nil
}

// joinedRecipient names the outbox's list of the values that were sent Joined. No URL starts so.
func (h *hiding) joinedRecipient() string { return "joined " + h.recipient }

// withoutProse keeps of an answer only the JSON, in which a field would have been found.
func withoutProse(b body) body {
	blocks := len(b.Content)
	b.Content = slices.DeleteFunc(slices.Clone(b.Content), func(block any) bool {
		members, _ := block.(map[string]any)
		return !isJSONContainer(members["text"])
	})
	// Some SDKs wrap the text of a tool that has no structured result.
	value := b.Value
	if object, _ := value.(map[string]any); len(object) == 1 {
		value = object["result"]
	}
	if _, isText := value.(string); isText && !isJSONContainer(value) {
		b.Value, b.Note = nil, withheldNote
	}
	if len(b.Content) < blocks {
		b.Note = withheldNote
	}
	return b
}

var containerStart = regexp.MustCompile(`^\s*[{[]`)

func isJSONContainer(value any) bool {
	text, _ := value.(string)
	return containerStart.MatchString(text) && json.Valid([]byte(text))
}

// A bodyWriter encodes a body piece by piece, so that neither the gateway's words
// nor the protocol's are taken for personal data. It keeps its first error.
type bodyWriter struct {
	find    func(document string) ([]personal.Match, error)
	isError bool

	text  []byte
	spans []tool.Span
	err   error
}

func (w *bodyWriter) body(b body) {
	w.plain(body{Status: b.Status, Error: b.Error, Note: b.Note})
	if w.err != nil {
		return
	}
	w.text = w.text[:len(w.text)-1] // the object goes on
	if b.Value != nil {
		w.write(`,"value":`)
		w.searched(b.Value)
	}
	if len(b.Content) > 0 {
		w.write(`,"content":[`)
		for i, block := range b.Content {
			if i > 0 {
				w.write(",")
			}
			w.block(block)
		}
		w.write("]")
	}
	w.write("}")
}

// block writes a content block, or the resource in one.
func (w *bodyWriter) block(block any) {
	members, ok := block.(map[string]any)
	if !ok {
		w.searched(block)
		return
	}
	w.write("{")
	for i, name := range slices.Sorted(maps.Keys(members)) {
		if i > 0 {
			w.write(",")
		}
		writeName, writeValue := w.plain, w.searched
		text, _ := members[name].(string)
		switch name {
		case "resource":
			writeValue = w.block
		case "type":
			if slices.Contains([]string{"text", "image", "audio", "resource", "resource_link"}, text) {
				writeValue = w.plain
			}
		case "data", "blob": // a chance match would break the file
			if base64Form.MatchString(text) {
				writeValue = w.plain
			}
		case "text", "uri", "name", "title", "description", "mimeType":
		default:
			writeName = w.searched
		}
		writeName(name)
		w.write(":")
		writeValue(members[name])
	}
	w.write("}")
}

var base64Form = regexp.MustCompile(`^[A-Za-z0-9+/]{32,}=*$`)

func (w *bodyWriter) write(text string) { w.text = append(w.text, text...) }

func (w *bodyWriter) encode(value any) (text []byte) {
	if w.err == nil {
		text, w.err = encode(value, "")
	}
	return text
}

func (w *bodyWriter) plain(value any) { w.text = append(w.text, w.encode(value)...) }

func (w *bodyWriter) searched(value any) {
	document := string(w.encode(value))
	if w.err != nil {
		return
	}
	var matches []personal.Match
	matches, w.err = w.find(document)
	end := 0
	for _, m := range matches {
		w.write(document[end:m.Start] + m.Quote)
		if end = m.End; w.isError {
			w.token(m.Value.Token, m.Quote+document[end:min(end+1, len(document))])
		} else {
			w.spans = append(w.spans, tool.Span{
				Start: len(w.text), End: len(w.text) + len(standIn), InText: true,
				Field: m.Value.Field, Lookup: m.Value.Lookup, Hidden: &m.Value.Text,
			})
			w.write(standIn)
		}
		w.write(m.Quote)
	}
	w.write(document[end:])
}

var (
	wordEnd   = regexp.MustCompile(`[^\\]\w$`)
	wordStart = regexp.MustCompile(`^\w`)
)

// token keeps one apart from the words around it, as the gateway does for a span.
func (w *bodyWriter) token(name, next string) {
	if name == "" {
		w.write(standIn)
		return
	}
	if wordEnd.Match(w.text[len(w.text)-2:]) {
		w.write(" ")
	}
	if w.write(name); wordStart.MatchString(next) {
		w.write(" ")
	}
}
