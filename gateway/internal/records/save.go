package records

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// Save returns the record's id. After a Refusal, the form says what is wrong.
// A repeat with the same key changes nothing.
func (cl *Client) Save(ctx context.Context, f *Form, key string) (string, error) {
	args, err := cl.parse(ctx, f, saving)
	if err != nil {
		return "", err
	}
	command := "__create"
	if f.ID != "" {
		command, args = "__update", withVersion(args, f.ID, f.Version)
	}
	var saved stored
	err = cl.ask(ctx, "the form", f.Model.Name+command, withKey(args, key), &saved)
	refusal, refused := errors.AsType[*Refusal](err)
	switch {
	case !refused:
	case f.ID != "" && (refusal.Outcome == dispatch.Conflict || slices.ContainsFunc(refusal.problems, isGone)):
		message, failure := cl.merge(ctx, f)
		err = cmp.Or[error](failure, &Refusal{Outcome: dispatch.Conflict, Message: message})
	case len(refusal.problems) > 0:
		f.mark(refusal, saving)
	}
	return saved.Value.id(), err
}

func isGone(p tool.Problem) bool { return p.Field == "id" }

// parse gives the arguments that a form stands for, or marks what is wrong.
func (cl *Client) parse(ctx context.Context, f *Form, w wording) (arguments, error) {
	if f.displaced {
		return nil, &Refusal{Outcome: dispatch.Conflict, Message: "this form's fields changed while you were filling it in, so " + w.undone + ". " +
			"Enter what is listed below where it now belongs, and " + w.again}
	}
	f.Lines = slices.DeleteFunc(f.Lines, func(l *Line) bool {
		return l.ID == "" && !slices.ContainsFunc(l.Inputs, func(in *Input) bool { return strings.TrimSpace(in.Value+in.Typed) != "" })
	})
	for _, in := range f.all() {
		if err := cl.resolve(ctx, in); err != nil {
			return nil, err
		}
	}
	if err := cl.denominate(ctx, f); err != nil {
		return nil, err
	}
	args := f.arguments()
	if slices.ContainsFunc(f.all(), func(in *Input) bool { return in.Error != "" }) {
		return nil, &Refusal{Outcome: dispatch.Denied, Message: w.correctIt()}
	}
	return args, nil
}

// A wording says what a refused form did not do, and how to go on.
type wording struct{ undone, again string }

var (
	saving  = wording{"nothing was saved", "save again"}
	running = wording{"nothing was done", "try again"}
)

func (w wording) correctIt() string {
	return w.undone + ". Correct what is marked, and " + w.again
}

// concerns reports whether the problem is that of an input.
func (f *Form) concerns(p tool.Problem) bool { return slices.ContainsFunc(f.all(), isSubjectOf(p)) }

func isSubjectOf(p tool.Problem) func(*Input) bool {
	return func(in *Input) bool { return in.Path == p.Field || in.Path == fieldPrefix+p.Field }
}

func (f *Form) mark(r *Refusal, w wording) {
	all := f.all()
	r.Message = w.undone
	for _, p := range r.problems {
		i := slices.IndexFunc(all, isSubjectOf(p))
		if i < 0 {
			f.Problems = append(f.Problems, prose.Sentence(tool.ForPeople(p)))
			continue
		}
		in := all[i]
		in.Error, r.Message = cmp.Or(in.Error, p.Plain, p.Message), w.correctIt()
		// The value is sent next time even if it stays, or it could not replace a bad default.
		if in.following && !in.Closed {
			in.Was = ""
		}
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
		in.following = in.Stored && (in.blank() || !in.touched()) && in.follows(inputs)
		in.checkCurrency()
		switch {
		case in.Error != "", in.following, in.Stored && !in.touched() && !in.redenominated():
		case !in.blank():
			var err error
			if args[in.Name], err = in.parse(in.meant(), in.currency.code); err != nil {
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
