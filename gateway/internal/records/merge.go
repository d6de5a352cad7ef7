package records

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
)

// merge moves a form to the record's current version, and says so. What the
// person typed stays, and is marked where saving would undo the other's change.
func (cl *Client) merge(ctx context.Context, f *Form) (message string, err error) {
	now, err := cl.Form(ctx, f.Model, f.ID)
	if errors.Is(err, ErrNotFound) {
		return f.makeNew(), nil
	} else if err != nil {
		return "", err
	}
	err = cl.mergeInputs(ctx, f.Inputs, now.Inputs)
	for _, mine := range f.Lines {
		if theirs := now.line(mine.ID); theirs != nil {
			err = cmp.Or(err, cl.mergeInputs(ctx, mine.Inputs, theirs.Inputs))
		}
	}
	f.Lines = append(f.storedLines(now), f.unstoredLines(now)...)
	f.Known, f.Version, f.subjects = now.Known, now.Version, now.subjects
	return "someone else changed this record while you were editing, so nothing was saved. The form now has their changes and yours: check it, and save again", err
}

func (cl *Client) mergeInputs(ctx context.Context, mine, theirs []*Input) error {
	for i, in := range mine {
		now, currency := theirs[i].Value, theirs[i].wasCurrency
		switch {
		case !in.touched():
			in.Value, in.Typed = now, ""
		case in.wasCurrency != "" && in.wasCurrency != currency && !in.blank():
			in.Error = in.outdatedCurrency(currency)
		case now != in.Was && now != in.Value:
			text, err := cl.spell(ctx, in.Field, now)
			if err != nil {
				return err
			}
			change := "changed to “" + in.withUnit(text, currency) + "”"
			if now == "" {
				change = "emptied"
			} else if in.Closed {
				change = "changed"
			}
			in.Error = "was " + change + " by someone else: saving replaces that with yours"
		}
		in.Was, in.wasCurrency = now, currency
	}
	return nil
}

// storedLines are the record's lines, in its order, less those that were removed
// here as they still stand.
func (f *Form) storedLines(now *Form) (lines []*Line) {
	for i, line := range now.Lines {
		switch mine := f.line(line.ID); {
		case mine != nil:
			line = mine
		case slices.Contains(f.Known, now.Known[i]):
			continue
		case slices.ContainsFunc(f.Known, func(known string) bool { return strings.HasPrefix(known, line.ID) }):
			line.Note = "You removed this line, but someone else changed it, so it is back. Remove it again if you still mean to."
		default:
			line.Note = "Someone else added this line."
		}
		lines = append(lines, line)
	}
	return lines
}

// unstoredLines are those that were added here, or changed here and removed elsewhere.
func (f *Form) unstoredLines(now *Form) (lines []*Line) {
	dropped := false
	for _, line := range f.Lines {
		switch {
		case now.line(line.ID) != nil:
		case line.ID == "":
			lines = append(lines, line)
		case slices.ContainsFunc(line.Inputs, (*Input).touched):
			line.makeNew()
			line.Note, lines = "Someone else removed this line, which you changed. Saving adds it again.", append(lines, line)
		default:
			dropped = true
		}
	}
	if dropped {
		f.Problems = append(f.Problems, "Someone else removed one or more lines that you had not changed.")
	}
	return lines
}

// makeNew turns the form of a deleted record into one that creates it, and says so.
func (f *Form) makeNew() (message string) {
	f.ID, f.Version, f.Known, f.subjects = "", "", nil, nil
	for _, in := range f.Inputs {
		in.Stored = false
	}
	for _, line := range f.Lines {
		line.makeNew()
	}
	return "someone else deleted this " + f.Model.Noun() + " while you were editing, so nothing was saved. Saving this form creates it as a new one"
}

func (l *Line) makeNew() {
	l.ID = ""
	for _, in := range l.Inputs {
		in.Stored = false
	}
}

// refresh fills the untouched inputs of an outdated form, which knows nothing of
// the values of fields that are new to it. Its Version stays, so a save still
// meets any conflict.
func (cl *Client) refresh(ctx context.Context, f *Form) error {
	if !f.outdated || f.ID == "" {
		return nil
	}
	now, err := cl.Form(ctx, f.Model, f.ID)
	if errors.Is(err, ErrNotFound) { // which a save will tell
		return nil
	} else if err != nil {
		return err
	}
	fill := func(mine, theirs []*Input) {
		for i, in := range mine {
			if !in.touched() {
				in.Value, in.Was, in.wasCurrency, in.Typed = theirs[i].Value, theirs[i].Value, theirs[i].wasCurrency, ""
			}
		}
	}
	fill(f.Inputs, now.Inputs)
	for _, mine := range f.Lines {
		if theirs := now.line(mine.ID); theirs != nil {
			fill(mine.Inputs, theirs.Inputs)
		}
	}
	return nil
}
