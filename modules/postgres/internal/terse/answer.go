package terse

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// An Answer is all that a call has to say, before it is fitted to a size.
type Answer struct {
	// About is for a call that named its database. Otherwise Databases has those with something to say.
	About
	Databases map[string]About

	// Tables are to be described, in order. Others are those past the call's limit.
	Tables, Others []Entry
	// Searched says that Others are worse matches, which don't make the answer truncated.
	Searched bool
	NotFound []NotFound
	// Advice is for an answer without tables.
	Advice  string
	AuditID string
}

// About is what an answer says of a database.
type About struct {
	Profile string `json:"profile,omitempty"`
	Note    string `json:"database_note,omitempty"`
	Error   string `json:"error,omitempty"`
}

// NotFound is a name that the caller sent, and the nearest that it may read.
type NotFound struct {
	Name    string   `json:"name"`
	Nearest []string `json:"nearest,omitempty"`
}

type wire struct {
	Allowed bool `json:"allowed"`
	About
	Databases map[string]About `json:"databases,omitempty"`
	Tables    []table          `json:"tables"`
	NotFound  []NotFound       `json:"not_found,omitempty"`
	LeftOut   *leftOut         `json:"left_out,omitempty"`
	Truncated bool             `json:"truncated"`
	Note      string           `json:"note,omitempty"`
	AuditID   string           `json:"auditId"`
}

// leftOut counts the tables that are not described, and names the first of them.
type leftOut struct {
	Tables  int      `json:"tables"`
	Names   []string `json:"names,omitempty"`
	Schemas []string `json:"schemas,omitempty"`
}

const (
	noteOfSize  = "Cut to limits.max_bytes. Narrow it with text, schema or tables."
	noteOfLimit = "Raise limit for more, or narrow it with text, schema or tables."

	// frameBytes is about the size of an answer that says only that nothing fits.
	frameBytes = 200

	// namedMatches and namedTables are the most names under left_out, after a search and otherwise.
	namedMatches = 10
	namedTables  = 200
)

// Encode returns JSON of at most maxBytes, and the number of tables that it describes. Only
// the frame of an answer without tables, some 200 bytes, is given whatever the size.
func (a Answer) Encode(maxBytes int) (encoded []byte, described int) {
	w := wire{Allowed: true, About: a.About, Databases: a.Databases, Tables: []table{}, NotFound: a.NotFound, Note: a.Advice, AuditID: a.AuditID}
	cut := w.fitHead(maxBytes)

	w.Truncated = cut || len(a.Others) > 0 && !a.Searched
	tables, whole := inFull(a.Tables, maxBytes-w.sizeLeavingOut(len(a.Others)))
	if !whole {
		w.Truncated, w.Note, cut = true, "", true
		// The best table comes before the note, and names tell more of what is missing than one more table would.
		room := maxBytes - w.sizeLeavingOut(len(a.Tables)+len(a.Others)-1)
		tables = shortened(a.Tables, room, len(`,"note":""`+noteOfSize)+room/10)
	}
	w.Tables = append(w.Tables, tables...)
	if w.Truncated {
		noted := w
		if noted.Note = noteOfLimit; cut {
			noted.Note = noteOfSize
		}
		if noted.sizeLeavingOut(len(a.Tables)+len(a.Others)-len(tables)) <= maxBytes {
			w = noted
		}
	}
	if rest := slices.Concat(a.Tables[len(tables):], a.Others); len(rest) > 0 {
		w.LeftOut = &leftOut{Tables: len(rest)}
		w.LeftOut.name(rest, a.Searched, maxBytes-sizeOf(w))
	}
	return encode(w), len(tables)
}

// sizeLeavingOut is the size with a count of the tables that are not described.
func (w *wire) sizeLeavingOut(tables int) int {
	counted := *w
	if tables > 0 {
		counted.LeftOut = &leftOut{Tables: tables}
	}
	return sizeOf(counted)
}

// fitHead keeps what comes before the tables to a part of the size.
func (w *wire) fitHead(maxBytes int) (cut bool) {
	share := max(0, maxBytes-frameBytes) / 4
	fit := func(about About, room int) About {
		for _, text := range []*string{&about.Note, &about.Error} {
			for runes := []rune(*text); *text != "" && sizeOf(about) > room; cut = true {
				if runes, *text = runes[:min(len(runes)*3/4, room)], ""; len(runes) > 0 {
					*text = string(runes) + "…"
				}
			}
		}
		return about
	}
	w.About, w.Databases = fit(w.About, share), maps.Clone(w.Databases)
	for name, about := range w.Databases {
		w.Databases[name] = fit(about, share/len(w.Databases))
	}
	for len(w.NotFound) > 0 && sizeOf(w.NotFound) > share {
		w.NotFound, cut = w.NotFound[:len(w.NotFound)-1], true
	}
	if sizeOf(w.Note) > share {
		w.Note, cut = "", true
	}
	return cut
}

func (l *leftOut) name(rest []Entry, searched bool, room int) {
	room -= len(`,"names":[],"schemas":[]`)
	add := func(to *[]string, name string) (fits bool) {
		size := sizeOf(name) + len(",")
		if fits = size <= room; fits {
			*to, room = append(*to, name), room-size
		}
		return fits
	}
	most := namedTables
	if searched {
		most = namedMatches
	}
	// Where the names can't all be given, the schemas say where else to look.
	spare := room / 2
	room -= spare
	for i, e := range rest {
		if !searched && len(rest) > most && (i == 0 || !e.SharesSchema(rest[i-1])) && !add(&l.Schemas, e.SchemaLabel()) {
			break
		}
	}
	room += spare
	for _, e := range rest[:min(most, len(rest))] {
		if !add(&l.Names, e.Label()) {
			break
		}
	}
}

// encode leaves < and > as they are, which filters and comments have.
func encode(value any) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // strings and integers always encode
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

func sizeOf(value any) int { return len(encode(value)) }
