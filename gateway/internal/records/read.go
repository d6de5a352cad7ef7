package records

import (
	"net/url"
	"slices"
	"strings"
)

// Read takes a form as a browser sent it.
func (cl *Client) Read(m *Model, id string, sent url.Values) *Form {
	f := cl.blankForm(m, id)
	f.Version, f.Name, f.Known = sent.Get("version"), sent.Get("title"), strings.Fields(sent.Get("known"))
	now := f.layout()
	shown := sentLayout(sent, now)
	kept, displaced := keptLeftovers(sent), displacedLeftovers(sent, id != "", shown, now)
	f.Leftovers, f.displaced, f.outdated = slices.Concat(kept, displaced), len(displaced) > 0, shown.encode() != now.encode()

	read := func(fields []*Field, shown []Field, prefix string, stored bool) (inputs []*Input) {
		for _, field := range fields {
			in := &Input{Field: field, Stored: stored}
			if field.among(shown) {
				in.read(sent, prefix)
			}
			inputs = append(inputs, in)
		}
		return inputs
	}
	f.Inputs = read(m.Writable(), shown.Fields, fieldPrefix, id != "")
	for i, line := range sentLines(sent) {
		f.Lines = append(f.Lines, &Line{ID: line, Inputs: read(f.LineFields, shown.Lines, linePrefix(i), line != "")})
	}
	return f
}

// sentLines has the id of each line, and at most enough for the command to refuse.
func sentLines(sent url.Values) []string {
	lines := sent["line"]
	return lines[:min(len(lines), maxLimit+1)]
}

func (in *Input) read(sent url.Values, prefix string) {
	path := prefix + in.Name
	in.Was, in.Clear = plainLineEnds(sent.Get("was."+path)), sent.Has("clear."+path)
	if in.isAmount() {
		in.Was, in.wasCurrency, _ = strings.Cut(in.Was, " ")
	}
	if in.Value = plainLineEnds(sent.Get(path)); !sent.Has(path) || in.Closed && in.blank() && !in.Clear {
		in.Value = in.Was
	}
	// A choice counts only while the name beside it is unchanged.
	if typed := "name." + path; sent.Has(typed) {
		if in.Typed = strings.TrimSpace(sent.Get(typed)); in.Typed != strings.TrimSpace(sent.Get("shown."+path)) || !sent.Has(path) {
			in.Value = ""
		}
	}
}
