package records

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// A Form creates a record, or with an ID edits one.
type Form struct {
	Model             *Model
	ID, Version, Name string
	Inputs            []*Input

	// LineFields is nil if the person can't write lines.
	LineFields []*Field
	Lines      []*Line

	// Known has the ids of the lines at Version, so that a line that was
	// removed here can be told from one that was added elsewhere.
	Known []string

	// Problems are those of no single field.
	Problems []string
}

// A Line has no ID until it is saved.
type Line struct {
	ID     string
	Inputs []*Input

	// Number counts from 1.
	Number int
}

// An Input is one field of a form.
type Input struct {
	*Field

	// Value is as it was typed, and Was as it stood at the form's Version. Only
	// what differs is sent.
	Value, Was string

	// Clear empties a secret, which a blank Value leaves alone.
	Clear bool

	// A ref is one of Choices, or else is typed: then Typed is the name of the
	// record that Value is the id of, or what Matches were found for.
	Choices, Matches []Choice
	Typed            string
	ByName           bool

	// Path is the name of its form element.
	Path  string
	Error string

	// Stored is false in a new record or line, where defaults apply.
	Stored bool
}

// Multiline is true also for text that a one-line element would mangle.
func (in *Input) Multiline() bool {
	return in.Kind == recordapi.Longtext || strings.Contains(in.Value, "\n")
}

// IfBlank says what fills a blank, if anything does.
func (in *Input) IfBlank() string {
	switch {
	case !in.HasDefault || in.Stored:
		return ""
	case in.Default == nil:
		return "Automatic"
	default:
		return "Default: " + in.show(record{in.Name: in.Default})
	}
}

// Placeholder says what a blank means, or else how to fill it.
func (in *Input) Placeholder() string {
	switch {
	case in.IfBlank() != "":
		return in.IfBlank()
	case in.Kind == recordapi.Ref:
		return "Its id"
	case in.Example() != "":
		return "Like " + in.Example()
	default:
		return ""
	}
}

// Needed reports whether a blank is refused.
func (in *Input) Needed() bool {
	return in.Required && (in.Stored && !in.Secret() || !in.Stored && !in.HasDefault)
}

func (cl *Client) blankForm(m *Model, id string) *Form {
	f := &Form{Model: m, ID: id}
	if lines := cl.Model(m.Lines); lines != nil && lines.Can("create") {
		f.LineFields = lines.where(func(f *Field) bool { return !f.ReadOnly && f.Name != lines.Parent })
	}
	return f
}

func inputsOf(fields []*Field, r record) (inputs []*Input) {
	for _, f := range fields {
		inputs = append(inputs, &Input{Field: f, Value: f.formValue(r), Was: f.formValue(r), Stored: r.id() != ""})
	}
	return inputs
}

// Form starts a form. Without an id, it is for a new record.
func (cl *Client) Form(ctx context.Context, m *Model, id string) (*Form, error) {
	f := cl.blankForm(m, id)
	var s stored
	if id != "" {
		var err error
		if s, err = cl.get(ctx, m, id); err != nil {
			return nil, err
		}
		f.Version, f.Name = s.Value.text("version"), m.name(s.Value)
	}
	f.Inputs = inputsOf(m.Writable(), s.Value)
	for _, line := range s.Value.lines() {
		f.Lines, f.Known = append(f.Lines, &Line{ID: line.id(), Inputs: inputsOf(f.LineFields, line)}), append(f.Known, line.id())
	}
	if id == "" {
		f.AddLine()
	}
	return f, nil
}

// Read takes a form as a browser sent it.
func (cl *Client) Read(m *Model, id string, sent url.Values) *Form {
	f := cl.blankForm(m, id)
	f.Version, f.Name, f.Known = sent.Get("version"), sent.Get("title"), strings.Fields(sent.Get("known"))
	read := func(fields []*Field, prefix string, stored bool) (inputs []*Input) {
		for _, field := range fields {
			path := prefix + field.Name
			in := &Input{Field: field, Stored: stored, Was: plainLineEnds(sent.Get("was." + path)), Clear: sent.Has("clear." + path)}
			in.Value = in.Was
			if sent.Has(path) {
				in.Value = plainLineEnds(sent.Get(path))
			}
			// A choice counts only while the name beside it is unchanged.
			if typed := "name." + path; sent.Has(typed) {
				if in.Typed = strings.TrimSpace(sent.Get(typed)); in.Typed != strings.TrimSpace(sent.Get("shown."+path)) || !sent.Has(path) {
					in.Value = ""
				}
			}
			inputs = append(inputs, in)
		}
		return inputs
	}
	f.Inputs = read(m.Writable(), fieldPrefix, id != "")
	lines := sent["line"]
	for i, line := range lines[:min(len(lines), maxLimit+1)] { // enough for the command to refuse
		f.Lines = append(f.Lines, &Line{ID: line, Inputs: read(f.LineFields, linePrefix(i), line != "")})
	}
	return f
}

const fieldPrefix = "f."

func linePrefix(i int) string { return "lines." + strconv.Itoa(i) + "." }

// AddLine adds a blank line, if the form has lines.
func (f *Form) AddLine() *Line {
	line := &Line{Inputs: inputsOf(f.LineFields, nil)}
	if f.LineFields != nil {
		f.Lines = append(f.Lines, line)
	}
	return line
}

// RemoveLine passes over a place that has no line.
func (f *Form) RemoveLine(place string) {
	if i, err := strconv.Atoi(place); err == nil && i >= 0 && i < len(f.Lines) {
		f.Lines = slices.Delete(f.Lines, i, i+1)
	}
}

// all gives every input, with its Path as the lines now stand.
func (f *Form) all() (all []*Input) {
	add := func(prefix string, inputs []*Input) {
		for _, in := range inputs {
			in.Path, all = prefix+in.Name, append(all, in)
		}
	}
	add(fieldPrefix, f.Inputs)
	for i, line := range f.Lines {
		line.Number = i + 1
		add(linePrefix(i), line.Inputs)
	}
	return all
}

// AddChoices gives each input its choices. It comes last before a form is shown.
func (cl *Client) AddChoices(ctx context.Context, f *Form) error {
	refs := map[*Field][]*Input{}
	for _, in := range f.all() {
		switch in.Kind {
		case recordapi.Select:
			in.Choices = in.choices(in.Value)
		case recordapi.Bool:
			in.Choices = []Choice{{Value: "true", Label: "Yes", Chosen: in.Value == "true"}, {Value: "false", Label: "No", Chosen: in.Value == "false"}}
		case recordapi.Ref:
			refs[in.Field] = append(refs[in.Field], in)
		default:
		}
	}
	var err error
	for field, inputs := range refs {
		err = cmp.Or(err, cl.addRefChoices(ctx, field, inputs))
	}
	return err
}
