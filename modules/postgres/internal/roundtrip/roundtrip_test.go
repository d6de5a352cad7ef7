package roundtrip

import (
	"flag"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// A world is one story, as it runs.
type world struct {
	*rapid.T
	*schema
	keepsUndo bool
	plain     *pgconn.PgConn
	provider  *postgres.Provider
	outcomes  map[string]int
}

func (w *world) count(outcome string) { w.outcomes[outcome]++ }

func TestWritesAreAsShownAndCanBeUndone(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	url, folder := storetest.Database(t), t.TempDir()
	st := storetest.Open(t, store.Config{URL: "sqlite://" + filepath.Join(folder, "store.db")})
	plain, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = plain.Close(t.Context()) }()
	version, outcomes := plain.ParameterStatus("server_version"), map[string]int{}

	rapid.Check(t, func(t *rapid.T) {
		s := stories(version >= "15").Draw(t, "story")
		w := &world{T: t, schema: s.schema, keepsUndo: s.keepsUndo, plain: plain, outcomes: outcomes}
		w.exec("SET TimeZone = 'UTC'; DROP SCHEMA public CASCADE; CREATE SCHEMA public;" + strings.Join(s.script, ";\n"))
		policy := "table_access: {default: read_write}\nguardrails: {block_unqualified_dml: false}\n"
		if s.keepsUndo {
			policy += "undo: {keep_days: 1}"
		}
		config := postgres.Config{URL: url, PolicyFile: filepath.Join(folder, "policy.yaml"), Log: slog.New(slog.DiscardHandler)}
		w.must(os.WriteFile(config.PolicyFile, []byte(policy), 0o600))
		w.provider, err = postgres.New(t.Context(), st, config)
		w.must(err)
		defer w.provider.Close()
		for _, e := range s.episodes {
			w.play(e)
		}
	})

	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%5d %s", outcomes[outcome], outcome)
	}
	required := []string{"approved", "approved after other work", "refused after other work", "failed as in Postgres", "ran unheld", "undone", "columns not compared"}
	if !testing.Short() {
		required = append(required, "previews with a cascade", "previews with a trigger", "change sets", "undone after a newer undo",
			"undone after later work", "undo refused for later work", "undo refused for a log")
	}
	for _, outcome := range required {
		if outcomes[outcome] == 0 {
			t.Errorf("no outcome was %q", outcome)
		}
	}
}

// A done is a write that has committed.
type done struct {
	write
	kept          tool.Undo
	before, after dump
	// shown is its effect, if it was approved with no work in between.
	shown *tool.Effect
}

func (w *world) play(e episode) {
	var history []done
	for i, c := range e.calls {
		if i > 0 {
			e.meanwhile = nil
		}
		if d, ran := w.send(c, e.meanwhile); ran {
			history = append(history, d)
		}
	}
	if !w.keepsUndo || history == nil {
		return
	}
	w.work("later", e.later)
	for i, d := range slices.Backward(history) {
		if !w.undo(d, e.previewsUndo) {
			return
		} else if i < len(history)-1 {
			w.count("undone after a newer undo")
		}
	}
}

func (w *world) log(who string, statements []statement) {
	for _, st := range statements {
		w.Logf("%s: %s %q", who, st.sql, st.params)
	}
}

// work reports whether other people's statements wrote any row.
func (w *world) work(when string, statements []statement) bool {
	if statements == nil {
		return false
	}
	before := w.dump()
	w.log(when, statements)
	w.rehearse(statements, "COMMIT")
	return w.dump().rewrites(before)
}

func (w *world) unchanged(before dump, by string) {
	if change := w.bag(w.dump(), nothing).minus(w.bag(before, nothing)); len(change) > 0 {
		w.Fatalf("%s changed the tables:%s", by, change)
	}
}

// send takes a call as far as it goes, and reports whether it wrote any row.
func (w *world) send(c call, meanwhile []statement) (_ done, ran bool) {
	w.log(map[bool]string{true: "held", false: "unheld"}[c.held], c.statements)
	before, proposed, kept := w.dump(), w.rehearse(c.statements, "ROLLBACK"), new(journal)
	scope, outcome, now := tool.Scope{Journal: kept}, "ran unheld", proposed
	var effect tool.Effect
	if c.held {
		var err error
		effect, err = w.prepare(c.statements).Trial(w.Context(), tool.ByAgent)
		if w.unchanged(before, "the trial"); proposed.failure != nil {
			w.checkFailure(err, proposed.failure)
			w.count("failed as in Postgres")
			return done{}, false
		}
		w.must(err)
		w.checkEffect(c, effect)
		if scope.Approval, outcome = (&tool.Approval{Witness: effect.Witness, Effect: &effect}), "approved"; w.work("meanwhile", meanwhile) {
			before, now, outcome = w.dump(), w.rehearse(c.statements, "ROLLBACK"), "approved after other work"
		}
	}

	result, err := w.prepare(c.statements).Run(w.Context(), scope)
	if err != nil || now.failure != nil {
		switch w.unchanged(before, "a write that failed"); {
		case isConflict(err) && (now.failure != nil || now.effect != proposed.effect):
			w.count("refused after other work")
		case now.failure != nil:
			w.checkFailure(err, now.failure)
			w.count("failed as in Postgres")
		default:
			w.Fatalf("it is refused, though its effect is the same: %s", explain(err))
		}
		return done{}, false
	}
	after, unsteady := w.dump(), c.statements[len(c.statements)-1].unsteady
	if extra := w.bag(after, unsteady).minus(w.bag(now.after, unsteady)); len(extra) > 0 {
		w.Fatalf("it did more or less than on a plain connection:%s", extra)
	}
	if w.checkAnswer(c.statements, result, now.results); c.held {
		w.checkKept(effect, before, after)
	}
	if !after.rewrites(before) {
		w.count("changed no rows")
		return done{}, false
	} else if c.held && effect.Undoable != (kept.Images != nil) && !strings.Contains(effect.UndoNote, "its triggers") {
		w.Fatalf("it was shown with %q, and kept with %q", effect.UndoNote, kept.Refusal)
	}
	if w.count(outcome); len(c.statements) > 1 {
		w.count("change sets")
	}
	d := done{write: c.write, kept: kept.Undo, before: before, after: after}
	if outcome == "approved" {
		d.shown = &effect
	}
	return d, true
}

// undo reports whether the write was taken back.
func (w *world) undo(d done, previewed bool) bool {
	if w.log("undo", d.statements); d.kept.Images == nil {
		if !d.renumbers {
			w.Fatalf("nothing was kept: %s", d.kept.Refusal)
		}
		w.count("undo refused for an identity")
		return false
	}
	before := w.dump()
	step, err := w.provider.PrepareUndo(w.Context(), tool.Caller{User: "boss"}, d.kept.Images)
	w.must(err)
	var foreseen error
	if previewed {
		_, foreseen = step.Preview(w.Context())
		w.unchanged(before, "the preview of an undo")
	}
	_, err = step.Run(w.Context(), tool.Scope{Journal: new(journal)})
	if previewed && (foreseen == nil) != (err == nil) {
		w.Fatalf("the preview of the undo gave %s, and the undo %s", explain(foreseen), explain(err))
	}
	if e := d.shown; e != nil && !before.rewrites(d.after) && (e.Undoable && e.UndoNote == "" && err != nil || !e.Undoable && err == nil) {
		w.Fatalf("it was shown with %q, and its undo at once gave %s", e.UndoNote, explain(err))
	}
	if err != nil {
		w.unchanged(before, "a refused undo")
		w.count("undo refused for " + w.causeOf(err, d, before))
		return false
	}
	// So it has removed only rows that were still as the write left them.
	written := w.bag(d.after, stamps).minus(w.bag(d.before, stamps))
	if rest := w.bag(w.dump(), stamps).minus(w.bag(before, stamps).minus(written)); len(rest) > 0 {
		w.Fatalf("the undo did more or less than take the write back:%s", rest)
	}
	switch {
	case len(written) == 0:
		w.count("undone, with nothing to restore")
	case maps.Equal(w.bag(before, stamps), w.bag(d.after, stamps)):
		w.count("undone")
	default:
		w.count("undone after later work")
	}
	return true
}

// causeOf finds what stands in the way of an undo. Later work doesn't if it has left the
// write's rows alone, and all keys, references and numbers.
func (w *world) causeOf(err error, d done, now dump) string {
	idle := func(t *table, c *column) bool { return stamps(t, c) || slices.Contains(t.data, c) }
	switch {
	case !isConflict(err):
	case !w.bag(now, stamps).contains(w.bag(d.after.without(d.before), stamps)), !maps.Equal(w.bag(now, idle), w.bag(d.after, idle)):
		return "later work"
	case strings.Contains(explain(err), qualified("log")+" ("):
		return "a log"
	case slices.ContainsFunc(w.tables, func(t *table) bool {
		return t.total != nil && (t.version != nil || t.stamp != nil && t.stamp.sql != "timestamptz") && strings.Contains(explain(err), qualified(t.name)+" (")
	}) && strings.Contains(explain(err), "otherwise than they were"):
		// The row doesn't come out as it was, and nothing shows that the column changes by itself.
		return "a version or a coarse stamp beside a sum"
	}
	w.Fatalf("the undo is refused for no cause: %s", explain(err))
	return ""
}
