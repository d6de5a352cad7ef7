package toolsearch

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// unaskedNameWord is the cost of each word of a name that the request lacks. It puts
	// invoice__create before invoice_line__create and invoice__bulk_create.
	unaskedNameWord = 2

	// unaskedNoun is the cost of the noun instead: a supplier_bill is no supplier.
	unaskedNoun = 5

	// repeatWeight is for a second term that means the same word of a name: "add" and "new".
	repeatWeight = 0.2

	// otherKindWeight is for a tool that writes where the request asks to read, or the reverse.
	otherKindWeight = 0.6

	// minShareOfBest drops the tools that are far behind the best.
	minShareOfBest = 0.4

	// namedScore puts a tool that the request names before all others.
	namedScore = 1000
)

// Search returns the positions of up to limit tools, the best first. A text that is
// a tool's name, or has such a name of several words, finds only what it names.
func (x *Index) Search(text string, limit int) []int {
	r := x.parse(text)
	scores := make([]float64, len(x.tools))
	var found []int
	for i := range x.tools {
		if scores[i] = x.score(&x.tools[i], r); x.tools[i].name == strings.TrimSpace(text) {
			return []int{i}
		} else if scores[i] > 0 {
			found = append(found, i)
		}
	}
	slices.SortStableFunc(found, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	if far := slices.IndexFunc(found, func(i int) bool { return scores[i] < minShareOfBest*scores[found[0]] }); far >= 0 {
		found = found[:far]
	}
	return found[:min(len(found), limit)]
}

// score is 0 for a tool that doesn't fit. That includes one with no more than a common
// verb of a request that also has a subject: lead__create is no way to "create a poem".
func (x *Index) score(t *indexed, r request) (score float64) {
	if name := strings.ToLower(t.name); slices.Contains(r.names, name) && (len(r.names) == 1 || strings.ContainsAny(name, "_-")) {
		return namedScore
	}
	earned := make([]float64, len(t.nameStems))
	hasSubject, fitsSubject := false, false
	for _, term := range r.terms {
		points := max(x.nameScore(t, term, earned), x.textScore(t, term))
		score += points
		if !term.isVerb {
			hasSubject, fitsSubject = true, fitsSubject || points > 0
		}
	}
	if hasSubject && !fitsSubject {
		return 0
	}
	// The cost never takes all: a long name must not hide a tool whose description fits.
	cost := 0.0
	for i, points := range earned {
		if points == 0 && t.nameStems[i] == t.noun {
			cost += unaskedNoun
		} else if points == 0 {
			cost += unaskedNameWord
		}
	}
	score *= score / (score + cost + 1)
	if r.asks == reading && !t.reads || r.asks == writing && t.reads {
		score *= otherKindWeight
	}
	return score
}

// nameScore scores the word of the name that the term means best. earned has the most
// that each word has got from a term.
func (x *Index) nameScore(t *indexed, term term, earned []float64) (points float64) {
	best, worth := -1, 0.0
	for i, s := range t.nameStems {
		full := term.meanings[s] * inName * (0.7 + 0.3*x.rarity[s])
		if gain := max(full-earned[i], full*repeatWeight); gain > points {
			points, best, worth = gain, i, full
		}
	}
	if best >= 0 {
		earned[best] = max(earned[best], worth)
	}
	return points
}

func (x *Index) textScore(t *indexed, term term) (points float64) {
	for s, weight := range term.meanings {
		place := t.textStems[s]
		if t.subjectStems[s] && !term.isVerb {
			place = max(place, inSubject)
		}
		points = max(points, weight*place*x.rarity[s])
	}
	return points
}
