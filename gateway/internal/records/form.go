package records

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// A Form creates a record, or with an ID edits one.
type Form struct {
	Model             *Model
	ID, Version, Name string
	Inputs            []*Input

	// Frozen says that the record was final when the form was opened.
	Frozen bool

	// LineFields is nil if the person can't write lines.
	LineFields []*Field
	Lines      []*Line

	// Known has each line at Version as ID:VERSION. It tells a line that was
	// removed here from one that was added or changed elsewhere.
	Known []string

	// Problems are those of no single field.
	Problems []string

	// Leftovers stay on the form until it is saved.
	Leftovers []Leftover

	// outdated says that the form was sent with other fields than the model has
	// now, and displaced that this made new Leftovers.
	outdated, displaced bool

	// subjects are the stored records that the form is about, if they have been
	// read. subjectModel is theirs, if Model only holds the inputs of a command.
	subjects     []record
	subjectModel *Model

	// erasure stands for the preview that the form was shown with.
	erasure string
}

// A Line has no ID until it is saved.
type Line struct {
	ID     string
	Inputs []*Input

	// Number counts from 1.
	Number int

	// Note says what someone else did to the line.
	Note string
}

func (cl *Client) blankForm(m *Model, id string) *Form {
	f := &Form{Model: m, ID: id}
	if lines := cl.Model(m.Lines); lines != nil && lines.Can("create") {
		f.LineFields = lines.where(func(f *Field) bool { return !f.ReadOnly && f.Name != lines.Parent })
	}
	return f
}

// Form starts a form. Without an id, it is for a new record.
func (cl *Client) Form(ctx context.Context, m *Model, id string) (*Form, error) {
	f := cl.blankForm(m, id)
	var s stored
	if id != "" {
		var err error
		if s, err = cl.get(ctx, m, arguments{"id": id}); err != nil {
			return nil, err
		}
		if err := cl.addRecordCurrencies(ctx, m, s.Value); err != nil {
			return nil, err
		}
		f.Version, f.Name, f.Frozen, f.subjects = s.Value.text("version"), m.name(s.Value), s.Frozen, []record{s.Value}
	}
	f.Inputs = inputsOf(m.Writable(), s.Value)
	for _, line := range s.Value.lines() {
		f.Lines = append(f.Lines, &Line{ID: line.id(), Inputs: inputsOf(f.LineFields, line)})
		f.Known = append(f.Known, line.id()+":"+line.text("version"))
	}
	if id == "" {
		f.AddLine()
	}
	return f, nil
}

// Remarks are the Problems, and the Note of each line with its number.
func (f *Form) Remarks() []string {
	remarks := slices.Clone(f.Problems)
	for i, line := range f.Lines {
		if line.Note != "" {
			remarks = append(remarks, "Line "+strconv.Itoa(i+1)+": "+line.Note)
		}
	}
	return remarks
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

// line finds a saved line, or returns nil.
func (f *Form) line(id string) *Line {
	if i := slices.IndexFunc(f.Lines, func(l *Line) bool { return l.ID == id }); i >= 0 {
		return f.Lines[i]
	}
	return nil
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

// AddChoices gives each input its choices, and reads what else a form needs to
// be shown. It comes last before that.
func (cl *Client) AddChoices(ctx context.Context, f *Form) error {
	err := cmp.Or(cl.refresh(ctx, f), cl.denominate(ctx, f), cl.spellLeftovers(ctx, f.Leftovers))
	refs := map[*Field][]*Input{}
	for _, in := range f.all() {
		switch in.Kind {
		case recordapi.Select:
			in.Choices = in.choices(in.Value)
			in.keepChoice(optionLabel(in.Value))
		case recordapi.Bool:
			in.Choices = []Choice{{Value: "true", Label: "Yes", Chosen: in.Value == "true"}, {Value: "false", Label: "No", Chosen: in.Value == "false"}}
		case recordapi.Ref:
			refs[in.Field] = append(refs[in.Field], in)
		default:
		}
	}
	for field, inputs := range refs {
		err = cmp.Or(err, cl.addRefChoices(ctx, field, inputs))
	}
	return err
}

// keepChoice lists a value that is no longer on offer, which a browser would
// otherwise send as a blank.
func (in *Input) keepChoice(label string) {
	if in.Value != "" && !slices.ContainsFunc(in.Choices, func(c Choice) bool { return c.Chosen }) {
		in.Choices = append(in.Choices, Choice{Value: in.Value, Label: label, Chosen: true})
	}
}
