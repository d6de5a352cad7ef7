package registry_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// A host stands for a provider that pins what another server offers.
type host struct {
	offer   string
	whenPin func()
}

func module(id, version, rest string) registry.Source {
	return registry.Source{Name: id + ".toml", Text: fmt.Sprintf("[module]\nid = %q\nversion = %q\nprovider = \"mcp\"\n%s", id, version, rest)}
}

func (*host) Bundled() map[string]string {
	return map[string]string{
		"core":  module("core", "1.0.0", "").Text,
		"extra": module("extra", "1.0.0", `dependencies = { core = "^1" }`).Text,
	}
}

func (*host) Defaults() []string { return []string{"core"} }

func (*host) Check(string, string, []store.InstalledModule) error { return nil }

func (*host) Prefixes(string) ([]string, error) { return nil, nil }

func (h *host) Pin(context.Context, string, string) (string, error) {
	if once := h.whenPin; once != nil {
		h.whenPin = nil
		once()
	}
	return h.offer, nil
}

func (*host) Apply(ctx context.Context, tx *store.Tx, _ string, _, next store.InstalledModule, _ []store.InstalledModule) ([]string, error) {
	if next.ID == "faulty" {
		_, err := tx.Exec(ctx, `DELETE FROM no_such_table`)
		return nil, err
	}
	if next.ID == "doomed" {
		return nil, errors.New("the host refuses")
	}
	return []string{"Offer " + next.Pinned + "."}, nil
}

type fixture struct {
	*registry.Registry
	t     *testing.T
	store *store.Store
	host  *host
}

func open(t *testing.T, cfg store.Config) fixture {
	s, h := storetest.Open(t, cfg), &host{offer: "a"}
	return fixture{registry.New(s, map[string]registry.Host{"mcp": h}), t, s, h}
}

// did returns a check of a change's headlines.
func (f fixture) did(want string) func(registry.Plan, error) {
	return func(plan registry.Plan, err error) {
		f.t.Helper()
		if got := strings.Trim(fmt.Sprint(plan.Changes), "[]"); err != nil || got != want {
			f.t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
}

func (f fixture) refused(words string) func(registry.Plan, error) {
	return func(_ registry.Plan, err error) {
		f.t.Helper()
		_, refused := errors.AsType[*registry.RefusedError](err)
		if !refused && !errors.Is(err, registry.ErrPlanChanged) || !strings.Contains(err.Error(), words) {
			f.t.Errorf("got %v; want a refusal with %q", err, words)
		}
	}
}

// want checks the list, the audit rows by alice, and how often caches were made stale.
func (f fixture) want(list string, audited, generations int64) {
	f.t.Helper()
	modules, listErr := f.List(f.t.Context())
	var states []string
	for _, m := range modules {
		states = append(states, m.ID+":"+string(m.State))
	}
	var rows int64
	rowsErr := f.store.QueryRow(f.t.Context(), `SELECT COUNT(*) FROM audit WHERE event_type = 'MODULE' AND user_name = 'alice'`).Scan(&rows)
	generation, err := f.store.Generation(f.t.Context())
	if err := errors.Join(listErr, rowsErr, err); err != nil {
		f.t.Fatal(err)
	}
	if got := strings.Join(states, " "); got != list || rows != audited || generation-1 != generations {
		f.t.Fatalf("got %q, %d rows, generation %d; want %q, %d, %d", got, rows, generation-1, list, audited, generations)
	}
}

func TestLifeOfAModule(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		f, ctx := open(t, cfg), t.Context()
		app := module("app", "1.0.0", `dependencies = { extra = "^1" }`)
		all := "Install core 1.0.0. Install extra 1.0.0. Install app 1.0.0."
		f.did(all)(f.Plan(ctx, registry.Install, app))
		f.want("core:available extra:available", 0, 0)

		f.did(all)(f.Install(ctx, "alice", app))
		f.did("")(f.Install(ctx, "alice", app))
		f.did("")(f.Upgrade(ctx, "alice", app))
		f.want("app:installed core:installed extra:installed", 3, 1)

		f.host.offer = "b"
		f.did("")(f.Install(ctx, "alice", app))
		f.did("Upgrade app from 1.0.0 to 1.0.0.")(f.Upgrade(ctx, "alice", registry.Source{Name: "app"}))
		if rows, err := store.Modules(ctx, f.store); err != nil || rows[0].Pinned != "b" || rows[1].Pinned != "a" {
			t.Fatalf("got %+v, %v; want only app pinned again", rows, err)
		}

		f.did("Uninstall app 1.0.0.")(f.Uninstall(ctx, "alice", "app"))
		f.did("")(f.Uninstall(ctx, "alice", "app"))
		f.want("app:uninstalled core:installed extra:installed", 5, 3)
		f.did("Install app 1.0.0.")(f.Install(ctx, "alice", registry.Source{Name: "app"}))
	})
}

func TestAManifestAsAWindowsEditorSavesIt(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		f, app := open(t, cfg), module("app", "1.0.0", "")
		app.Text = strings.ReplaceAll(app.Text, "\n", "\r\n")
		f.did("Install app 1.0.0.")(f.Install(t.Context(), "alice", registry.Source{Name: app.Name, Text: "\ufeff" + app.Text}))
		f.did("")(f.Install(t.Context(), "alice", app))
	})
}

func TestRefusalsLeaveNoTrace(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		f, ctx := open(t, cfg), t.Context()
		f.did("Install core 1.0.0. Install app 2.0.0.")(f.Install(ctx, "alice", module("app", "2.0.0", `dependencies = { core = "^1" }`)))
		for words, source := range map[string]registry.Source{
			"the host refuses":        module("doomed", "1.0.0", `dependencies = { extra = "^1" }`),
			"bad.toml:5:":             module("bad", "1.0.0", "name = "),
			"such as 1.0.0":           module("bad", "one", ""),
			"bad needs absent ^1":     module("bad", "1.0.0", `dependencies = { absent = "^1" }`),
			"bad needs extra ^2":      module("bad", "1.0.0", `dependencies = { extra = "^2" }`),
			"at most 256 KiB":         module("bad", "1.0.0", strings.Repeat("\n", registry.MaxManifestBytes)),
			"upgrade it":              module("app", "3.0.0", ""),
			`no module "absent"`:      {Name: "absent"},
			`"business" is unknown: `: {Name: "bad.toml", Text: "[module]\nid = \"bad\""},
		} {
			f.refused(words)(f.Install(ctx, "alice", source))
		}
		f.refused("can't go back")(f.Upgrade(ctx, "alice", module("app", "1.9.0", "")))
		f.refused("app needs core ^1")(f.Upgrade(ctx, "alice", module("core", "2.0.0", "")))
		f.refused("depend on each other")(f.Upgrade(ctx, "alice", module("core", "1.1.0", `dependencies = { app = "^2" }`)))
		f.refused("not installed")(f.Upgrade(ctx, "alice", registry.Source{Name: "extra"}))
		f.refused("needed by app")(f.Uninstall(ctx, "alice", "core"))
		f.refused("no module")(f.Uninstall(ctx, "alice", "absent"))
		f.want("app:installed core:installed extra:available", 2, 1)
	})
}

func TestDefaultsAreInstalledOnce(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		processes := []fixture{open(t, cfg), open(t, cfg), open(t, cfg)}
		errs := make([]error, len(processes))
		var wg sync.WaitGroup
		for i, p := range processes {
			wg.Go(func() { errs[i] = p.InstallDefaults(t.Context(), "alice") })
		}
		wg.Wait()
		f := processes[0]
		f.want("core:installed extra:available", 1, 1)
		f.did("Uninstall core 1.0.0.")(f.Uninstall(t.Context(), "alice", "core"))
		if err := errors.Join(slices.Concat(errs, []error{f.InstallDefaults(t.Context(), "alice")})...); err != nil {
			t.Fatal(err)
		}
		f.want("core:uninstalled extra:available", 2, 2)
	})
}

func TestAnOvertakenInstallStartsOver(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		f, ctx := open(t, cfg), t.Context()
		f.did("Install lib 1.0.0.")(f.Install(ctx, "alice", module("lib", "1.0.0", "")))
		f.host.whenPin = func() { f.did("Uninstall lib 1.0.0.")(f.Uninstall(ctx, "alice", "lib")) }
		f.refused("app needs lib")(f.Install(ctx, "alice", module("app", "1.0.0", `dependencies = { lib = "^1" }`)))
		f.want("core:available extra:available lib:uninstalled", 2, 2)
	})
}

func TestOnlyThePlanThatWasShownIsApplied(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		f, ctx := open(t, cfg), t.Context()
		app := module("app", "1.0.0", `dependencies = { core = "^1" }`)
		show := func() string {
			plan, err := f.Plan(ctx, registry.Install, app)
			if err != nil {
				t.Fatal(err)
			}
			return plan.Digest
		}
		const changed = "has changed since"
		shown := show()
		f.refused(changed)(f.Apply(ctx, "alice", registry.Install, app, ""))
		f.refused(changed)(f.Apply(ctx, "alice", registry.Install, registry.Source{Name: app.Name, Text: app.Text + "\n# edited"}, shown))
		f.host.offer = "b"
		f.refused(changed)(f.Apply(ctx, "alice", registry.Install, app, shown))
		f.want("core:available extra:available", 0, 0)

		shown = show()
		f.did("Install core 1.0.0.")(f.Install(ctx, "bob", registry.Source{Name: "core"}))
		f.refused(changed)(f.Apply(ctx, "alice", registry.Install, app, shown))
		shown = show()
		f.did("Install app 1.0.0.")(f.Apply(ctx, "alice", registry.Install, app, shown))
		f.refused(changed)(f.Apply(ctx, "alice", registry.Install, app, shown))
	})
}

func TestAFaultIsNoRefusal(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		_, err := open(t, cfg).Install(t.Context(), "ada", module("faulty", "1.0.0", ""))
		if _, refused := errors.AsType[*registry.RefusedError](err); err == nil || refused {
			t.Errorf("got %#v; want a fault", err)
		}
	})
}
