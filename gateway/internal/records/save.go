package records

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
)

// Save returns the record's id. After a Refusal, the form says what is wrong.
// A repeat with the same key changes nothing.
func (cl *Client) Save(ctx context.Context, f *Form, key string) (string, error) {
	f.Lines = slices.DeleteFunc(f.Lines, func(l *Line) bool {
		return l.ID == "" && !slices.ContainsFunc(l.Inputs, func(in *Input) bool { return strings.TrimSpace(in.Value+in.Typed) != "" })
	})
	for _, in := range f.all() {
		if err := cl.resolve(ctx, in); err != nil {
			return "", err
		}
	}
	args, command := f.arguments(), "__create"
	if slices.ContainsFunc(f.all(), func(in *Input) bool { return in.Error != "" }) {
		return "", &Refusal{Outcome: dispatch.Denied, Message: notSaved}
	}
	if f.ID != "" {
		command, args = "__update", withVersion(args, f.ID, f.Version)
	}
	var saved stored
	err := cl.call(ctx, f.Model.Name+command, withKey(args, key), &saved)
	refusal, refused := errors.AsType[*Refusal](err)
	switch {
	case !refused:
	case refusal.Outcome == dispatch.Conflict && f.ID != "":
		refusal.Message = "someone else changed this record while you were editing, so nothing was saved. The form now has their changes and yours: check it, and save again"
		err = cmp.Or(cl.merge(ctx, f), err)
	case len(refusal.problems) > 0:
		f.mark(refusal)
	}
	return saved.Value.id(), err
}

const notSaved = "nothing was saved. Correct what is marked, and save again"

func (f *Form) mark(r *Refusal) {
	all := f.all()
	r.Message = "nothing was saved"
	for _, p := range r.problems {
		i := slices.IndexFunc(all, func(in *Input) bool { return in.Path == p.Field || in.Path == fieldPrefix+p.Field })
		if i < 0 {
			f.Problems = append(f.Problems, strings.TrimSpace(p.Field+" "+p.Message))
			continue
		}
		all[i].Error, r.Message = cmp.Or(all[i].Error, p.Message), notSaved
	}
}

func (f *Form) arguments() arguments {
	args := changes(f.Inputs)
	if f.LineFields != nil {
		lines := make([]arguments, len(f.Lines))
		for i, line := range f.Lines {
			if lines[i] = changes(line.Inputs); line.ID != "" {
				lines[i]["id"] = line.ID
			}
		}
		args["lines"] = lines
	}
	return args
}

// changes parses the inputs that were touched, and marks those that it can't.
func changes(inputs []*Input) arguments {
	args := arguments{}
	for _, in := range inputs {
		blank := strings.TrimSpace(in.Value) == ""
		switch {
		case in.Error != "", in.Stored && in.Value == in.Was && !in.Clear:
		case !blank:
			var err error
			if args[in.Name], err = in.parse(in.Value); err != nil {
				in.Error = err.Error()
			}
		case in.Needed():
			in.Error = "is required"
		case in.Stored && (in.Clear || !in.Secret()):
			args[in.Name] = nil
		}
	}
	return args
}

// merge moves a form to the record's current version. What the person typed
// stays, and is marked where the other's change would be overwritten.
func (cl *Client) merge(ctx context.Context, f *Form) error {
	now, err := cl.Form(ctx, f.Model, f.ID)
	if err != nil {
		return err
	}
	if err := cl.mergeInputs(ctx, f.Model, f.Inputs, now.Inputs); err != nil {
		return err
	}
	var lines []*Line
	for _, mine := range f.Lines {
		switch i := slices.IndexFunc(now.Lines, func(l *Line) bool { return l.ID == mine.ID }); {
		case i >= 0:
			err = cmp.Or(err, cl.mergeInputs(ctx, f.Model, mine.Inputs, now.Lines[i].Inputs))
		case mine.ID == "":
		case slices.ContainsFunc(mine.Inputs, func(in *Input) bool { return in.Value != in.Was }):
			mine.ID, f.Problems = "", append(f.Problems, "They removed line "+strconv.Itoa(len(lines)+1)+", which you changed. Saving adds it again.")
		default:
			continue
		}
		lines = append(lines, mine)
	}
	added := slices.DeleteFunc(now.Lines, func(l *Line) bool { return slices.Contains(f.Known, l.ID) })
	f.Lines, f.Known, f.Version = slices.Concat(lines, added), now.Known, now.Version
	return err
}

func (cl *Client) mergeInputs(ctx context.Context, m *Model, mine, theirs []*Input) error {
	for i, in := range mine {
		now := theirs[i].Value
		switch {
		case in.Value == in.Was:
			in.Value, in.Typed = now, ""
		case now != in.Was && now != in.Value:
			t, err := cl.table(ctx, m, []*Field{in.Field}, []record{{in.Name: now}})
			if err != nil {
				return err
			}
			in.Error = "was changed to “" + t.Rows[0].Cells[0].Text + "” by someone else: saving replaces that with yours"
		}
		in.Was = now
	}
	return nil
}
