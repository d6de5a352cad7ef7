package records

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
)

// A Leftover is what a person typed into a field that has since been renamed,
// removed, retyped or closed to them. It can't be saved, so it is shown.
type Leftover struct {
	Label, Text string

	// from is set until Text is spelled out.
	from *Input
}

// Leftovers is all that was typed into a form which the person no longer has.
func (cl *Client) Leftovers(ctx context.Context, id string, sent url.Values) ([]Leftover, error) {
	all := append(keptLeftovers(sent), displacedLeftovers(sent, id != "", sentLayout(sent, layout{}), layout{})...)
	return all, cl.spellLeftovers(ctx, all)
}

// keptLeftovers are those that the form already showed.
func keptLeftovers(sent url.Values) (all []Leftover) {
	labels, texts := sent["leftover.label"], sent["leftover.text"]
	for i := range min(len(labels), len(texts)) {
		all = append(all, Leftover{Label: labels[i], Text: plainLineEnds(texts[i])})
	}
	return all
}

// displacedLeftovers are the touched inputs of one layout that the other has no place for.
func displacedLeftovers(sent url.Values, stored bool, shown, now layout) (all []Leftover) {
	collect := func(shown, now []Field, prefix, place string, stored bool) {
		for _, field := range shown {
			if field.among(now) {
				continue
			}
			in := &Input{Field: &field, Stored: stored}
			if in.read(sent, prefix); in.touched() {
				all = append(all, Leftover{Label: place + field.Label, from: in})
			}
		}
	}
	collect(shown.Fields, now.Fields, fieldPrefix, "", stored)
	for i, id := range sentLines(sent) {
		collect(shown.Lines, now.Lines, linePrefix(i), fmt.Sprintf("Line %d: ", i+1), id != "")
	}
	return all
}

func (cl *Client) spellLeftovers(ctx context.Context, all []Leftover) (err error) {
	for i, l := range all {
		switch in := l.from; {
		case in == nil:
		case in.blank() && in.Typed == "":
			all[i].Text = "(emptied)"
		case in.Secret():
			all[i].Text = "(a secret, which is never shown)"
		case in.Typed != "", in.Closed && in.Value != in.Was:
			all[i].Text = cmp.Or(in.Typed, in.Value)
		default:
			if all[i].Text, err = cl.spell(ctx, in.Field, in.Value); err != nil {
				return err
			}
		}
	}
	return nil
}
