package approvals

import (
	"regexp"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
)

// A provider's sentences stand alone, so they often state a fact themselves.
var (
	saysTrial     = regexp.MustCompile(`trial run waits|awaits a trial`)
	saysUnchecked = regexp.MustCompile(`\b(?:is|runs) unchecked\b`)
	saysNoUndo    = regexp.MustCompile(`can't be undone`)
	statesFact    = regexp.MustCompile(saysTrial.String() + "|" + saysUnchecked.String() + "|" + saysNoUndo.String())
)

// A caveat is a paragraph.
type caveat []phrase

type phrase struct {
	Text     string
	Stressed bool
}

// caveatsOf states each fact once, in the provider's words where those have it.
func caveatsOf(c approval.Caveats) (all []caveat) {
	if c.Egress {
		advice := caveat{{Text: "Look for data that must not leave, also within a URL or in encoded text."}}
		all = append(all, advice.after("Outsiders will see these arguments."))
	}
	warning := stressFacts(c.Warning)
	if c.Unchecked && !saysUnchecked.MatchString(c.Warning) {
		warning = warning.after("This is unchecked: it may do other than what is shown.")
	}
	if c.AwaitsTrial && !saysTrial.MatchString(c.Warning) {
		warning = warning.after("This awaits a trial.")
	}
	if len(warning) > 0 {
		all = append(all, warning)
	}
	switch note := (caveat{{Text: c.UndoNote}}); {
	case c.Undoable == nil, c.OnlyReads:
		return append(all, note)
	case c.CanBeUndone() && c.UndoNote == "":
		return append(all, caveat{{Text: "This can be undone."}})
	case c.CanBeUndone():
		return append(all, note.after("This may not be undoable."))
	case c.Unchecked && saysNoUndo.MatchString(c.Warning):
		return all
	case saysNoUndo.MatchString(c.UndoNote):
		return append(all, stressFacts(c.UndoNote))
	default:
		return append(all, note.after("This can't be undone."))
	}
}

func (c caveat) after(fact string) caveat {
	return append(caveat{{Text: fact, Stressed: true}, {Text: " "}}, c...)
}

func stressFacts(text string) (c caveat) {
	done := 0
	for _, at := range statesFact.FindAllStringIndex(text, -1) {
		c, done = append(c, phrase{Text: text[done:at[0]]}, phrase{Text: text[at[0]:at[1]], Stressed: true}), at[1]
	}
	if done < len(text) {
		c = append(c, phrase{Text: text[done:]})
	}
	return c
}
