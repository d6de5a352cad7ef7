package differential

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// Until the gateway makes tokens of it, a result under the mask token must be that under
// consistent-hash, which TestGenerated checks against Postgres. Each value that is to become
// a token must be the one behind its hash.
func TestTokensAreHashesToAStatement(t *testing.T) {
	t.Parallel()
	g, v := readGrammar(t), variant{masks: true}
	w := newShop(t, v)
	ask, hash := hashAndToken(t, w.served.url, v.placeSchemas(readFile(t, "testdata/masked.yaml")))
	masked := func(column, value string) string {
		if w.columns[column].mask.T != "consistent-hash" {
			return w.maskedValue(column, value)
		}
		return hash(value)
	}
	forms := g[string(read)]
	random, tokens := rand.New(rand.NewPCG(uint64(setting(t, "GATEHOUSE_TEST_SEED", 1)), 8)), 0
	for i := range setting(t, "GATEHOUSE_TEST_STATEMENTS", 2*len(forms)) {
		s := statement{text: v.placeSchemas(expansion{t, g, random, map[string]string{}}.expand(forms[i%len(forms)]))}
		q := w.render(s, masked, unmasked)
		// A real value finds its row under token alone.
		if s.explains() || strings.Contains(strings.ToLower(q.String()), "hushed") {
			continue
		}
		want, _ := ask("hash", q)
		got, result := ask("token", q)
		if got != want {
			t.Errorf("%s\nwith token: %.600s\nwith consistent-hash: %.600s", q, got, want)
		}
		for _, span := range result.Personal {
			shown := string(result.JSON[span.Start+1 : span.End-1])
			if tokens++; shown != hash(*span.Hidden) && shown != hash(strings.ToLower(*span.Hidden)) {
				t.Errorf("%s\ngives %s for the hash of %q", q, shown, *span.Hidden)
			}
		}
	}
	if t.Logf("%d tokens", tokens); tokens == 0 {
		t.Error("no statement gave a token")
	}
}

// hashAndToken serves one database under both masks, with one key. ask gives the columns and
// the sorted rows of an answer, or why it has none.
func hashAndToken(t *testing.T, url, policy string) (ask func(database string, q query) (string, tool.Result), hash func(string) string) {
	var databases []map[string]any
	for name, text := range map[string]string{"hash": policy, "token": strings.ReplaceAll(policy, "consistent-hash", "token")} {
		sections := map[string]any{}
		must(t, yaml.Unmarshal([]byte(text), &sections))
		sections["name"], sections["url"] = name, url
		databases = append(databases, sections)
	}
	dir := t.TempDir()
	file := filepath.Join(dir, "policy.yaml")
	must(t, os.WriteFile(file, []byte(toJSON(map[string]any{"databases": databases})), 0o600))
	st := storetest.Open(t, store.Config{URL: "sqlite://" + filepath.Join(dir, "gatehouse.db")})
	provider, err := postgres.New(t.Context(), st, postgres.Config{PolicyFile: file, Log: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(provider.Close)
	catalog, err := provider.Catalog(t.Context())
	must(t, err)
	offered := catalog.Tools[slices.IndexFunc(catalog.Tools, func(t *tool.Tool) bool { return t.Name == "query" })]

	return func(database string, q query) (string, tool.Result) {
			step, err := offered.Prepare(t.Context(), tool.Call{
				Caller: tool.Caller{Credential: "agent", Groups: []string{"sql.read"}},
				Args:   map[string]any{"database": database, "sql": q.sql, "params": q.params, "intent": "compare"},
			})
			if must(t, err); step.Denial != nil {
				return step.Denial.Rule, tool.Result{}
			}
			result, err := step.Run(t.Context(), tool.Scope{})
			if failure, ok := errors.AsType[*tool.Error](err); ok {
				return failure.Class, result
			}
			var a answer
			must(t, errors.Join(err, json.Unmarshal(result.JSON, &a)))
			rows := make([]string, len(a.Rows))
			for i, row := range a.Rows {
				rows[i] = toJSON(row)
			}
			slices.Sort(rows)
			return toJSON(a.Columns) + strings.Join(rows, ""), result
		}, func(value string) string {
			sum := sha256.Sum256([]byte(hex.EncodeToString(st.Key("sql masks")) + ":hash:" + value))
			return hex.EncodeToString(sum[:16])
		}
}
