package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/visible"
)

const (
	// repeated is what evidence still counts for once a chosen table has given it.
	repeated       = 0.3
	repeatedByView = 0.1
	// rival is that for evidence from another schema, as the question may be about either.
	rival = 0.6
	// joined multiplies the gain of a table that joins a chosen one, and beside is the
	// share of that one's gain which it gets even if it has none of the words.
	joined = 1.5
	beside = 0.1
	// holdingValue replaces beside for a table that the chosen one refers to, if the question
	// has a proper name: that is most often a row of such a table.
	holdingValue = 0.3
	// farthest is the most joins from a table that matches to one that doesn't.
	farthest = 3
	// linking multiplies it again if it joins two.
	linking = 2.0
	// coherence is how sharply the tables of a schema lose as it answers less of the question.
	coherence = 3.0
	// ofView favours a table over the views that repeat its columns.
	ofView = 0.7
	// longestBridge is the most tables that are added to join two others.
	longestBridge = 3
	// shortlist is the least number of matching tables that are weighed against each other.
	shortlist = 300
)

// A Hit is a table that a question may need.
type Hit struct {
	Table *visible.Table
	// Scope is the place of its database among those searched.
	Scope int
}

// A ranking chooses tables one at a time, each for what it adds to those before it.
type ranking struct {
	corpus
	// hasValue says that the question has a proper name.
	hasValue bool
	// evidence goes by what is asked, and then by table.
	evidence [][]float32
	// covered has the best evidence among the chosen, and coveredIn among those of each schema.
	covered   []float32
	coveredIn [][]float32
	// coverage counts the changes of those two, from 1.
	coverage int
	// added keeps what each table's evidence adds, as a table that all others join makes all of them candidates.
	added []addition
	// prior is what each table's schema and kind make of its evidence.
	prior []float64

	candidates []int32
	// support is for the tables that join a chosen one.
	support []support
	chosen  []bool
	hits    []Hit
}

// An addition is a gain without support, as it was at some coverage. It can only fall.
type addition struct {
	gain     float64
	coverage int
}

type support struct {
	// tables counts the chosen ones, and gain is the most that one of them passes on.
	tables int
	gain   float64
	// distance is the number of joins to a table that matches.
	distance int
}

// Search returns up to limit tables, the best first, each followed by those that join it to an earlier one.
func Search(question string, limit int, scopes ...Scope) []Hit {
	r := ranking{corpus: newCorpus(scopes), hasValue: hasProperName(question), coverage: 1}
	r.added, r.support, r.chosen = make([]addition, len(r.tables)), make([]support, len(r.tables)), make([]bool, len(r.tables))
	r.coveredIn = make([][]float32, r.schemas)
	for _, a := range parse(question) {
		if byTable := r.evidenceFor(a); byTable != nil {
			r.evidence = append(r.evidence, byTable)
		}
	}
	r.covered = make([]float32, len(r.evidence))
	r.weighSchemas()
	r.shortlist(max(shortlist, limit))
	for len(r.hits) < limit {
		best, gain := r.best()
		if gain == 0 {
			break
		}
		bridge := r.bridge(best)
		r.choose(best, gain)
		for _, table := range bridge {
			r.choose(table, gain)
		}
	}
	return r.hits[:min(limit, len(r.hits))]
}

// weighSchemas favours the schema that answers most of the question, as its tables are mostly of one.
func (r *ranking) weighSchemas() {
	r.prior = make([]float64, len(r.tables))
	var best float64
	for start, end := 0, 0; start < len(r.tables); start = end {
		schema := r.tables[start].schema
		for end < len(r.tables) && r.tables[end].schema == schema {
			end++
		}
		if !r.tables[start].inScope {
			continue
		}
		var answered float64
		for _, byTable := range r.evidence {
			answered += float64(slices.Max(byTable[start:end]))
		}
		for i := start; i < end; i++ {
			r.prior[i] = answered
		}
		best = max(best, answered)
	}
	for i, answered := range r.prior {
		if answered > 0 {
			r.prior[i] = math.Pow(answered/best, coherence)
		}
		if r.tables[i].IsView() {
			r.prior[i] *= ofView
		}
	}
}

func (r *ranking) shortlist(length int) {
	gains := make([]float64, len(r.tables))
	for i := range gains {
		if gains[i] = r.gain(int32(i)); gains[i] > 0 {
			r.candidates = append(r.candidates, int32(i))
		}
	}
	slices.SortFunc(r.candidates, func(a, b int32) int { return cmp.Or(cmp.Compare(gains[b], gains[a]), cmp.Compare(a, b)) })
	r.candidates = r.candidates[:min(length, len(r.candidates))]
}

func (r *ranking) gain(table int32) float64 {
	if r.added[table].coverage != r.coverage {
		r.added[table] = addition{r.adds(table), r.coverage}
	}
	return r.mostGain(table)
}

func (r *ranking) adds(table int32) float64 {
	var gain float64
	nearby, again := r.coveredIn[r.tables[table].schema], repeated
	if r.tables[table].IsView() {
		again = repeatedByView
	}
	for i, byTable := range r.evidence {
		known, knownNearby := min(byTable[table], r.covered[i]), float32(0)
		if nearby != nil {
			knownNearby = min(known, nearby[i])
		}
		gain += float64(byTable[table]-known) + rival*float64(known-knownNearby) + again*float64(knownNearby)
	}
	return gain * r.prior[table]
}

// mostGain bounds a table's gain without looking at its evidence again.
func (r *ranking) mostGain(table int32) float64 {
	gain := r.added[table].gain
	switch support := r.support[table]; support.tables {
	case 0:
		return gain
	case 1:
		return joined*gain + support.gain
	default:
		return linking * (joined*gain + support.gain)
	}
}

func (r *ranking) best() (best int32, gain float64) {
	for _, table := range r.candidates {
		beats := func(own float64) bool { return own > gain || own == gain && table < best }
		if !r.chosen[table] && beats(r.mostGain(table)) && beats(r.gain(table)) {
			best, gain = table, r.gain(table)
		}
	}
	return best, gain
}

func (r *ranking) choose(table int32, gain float64) {
	r.chosen[table] = true
	r.hits = append(r.hits, Hit{r.tables[table].Table, r.tables[table].scope})
	schema, matches := r.tables[table].schema, false
	if r.coveredIn[schema] == nil {
		r.coveredIn[schema] = make([]float32, len(r.evidence))
	}
	for i, byTable := range r.evidence {
		if byTable[table] > r.coveredIn[schema][i] {
			r.covered[i], r.coveredIn[schema][i] = max(r.covered[i], byTable[table]), byTable[table]
			r.coverage++
		}
		matches = matches || byTable[table] > 0
	}
	distance := 1
	if !matches {
		distance += r.support[table].distance
	}
	for next := range r.neighbours(table) {
		own := r.support[next]
		if distance > farthest || !r.tables[next].inScope {
			continue
		} else if own.tables == 0 {
			r.candidates, own.distance = append(r.candidates, next), distance
		}
		share := beside
		if r.hasValue && r.refersTo(table, next) {
			share = holdingValue
		}
		r.support[next] = support{own.tables + 1, max(own.gain, share*gain), min(own.distance, distance)}
	}
}

func (r *ranking) joinsChosen(table int32) bool {
	for next := range r.neighbours(table) {
		if r.chosen[next] {
			return true
		}
	}
	return false
}

// bridge has the tables on the shortest way from one table to a chosen one. Of equally
// short ways, it takes that with the most evidence.
func (r *ranking) bridge(from int32) []int32 {
	type way struct {
		over []int32
		gain float64
	}
	ways, reached := map[int32]way{from: {}}, []int32{from}
	for length := 0; len(r.hits) > 0; length++ {
		// Looking before going further spares a way to each neighbour of a table that all others join.
		var best *way
		for _, at := range reached {
			if here := ways[at]; r.joinsChosen(at) && (best == nil || here.gain > best.gain) {
				best = &here
			}
		}
		if best != nil {
			return best.over
		} else if length == longestBridge {
			break
		}
		var next []int32
		for _, at := range reached {
			here := ways[at]
			for to := range r.neighbours(at) {
				switch other, seen := ways[to]; {
				case !r.tables[to].inScope:
				case !seen:
					next = append(next, to)
					fallthrough
				case len(other.over) == length+1 && here.gain+r.gain(to) > other.gain:
					ways[to] = way{append(slices.Clip(here.over), to), here.gain + r.gain(to)}
				}
			}
		}
		reached = next
	}
	return nil
}
