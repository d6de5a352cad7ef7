package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/store"
)

const (
	pgxTarget      = "pgx"
	bareTarget     = "bare"
	toolboxTarget  = "toolbox"
	sqliteTarget   = "sqlite"
	postgresTarget = "postgres"
	maskedTarget   = "masked"
	filteredTarget = "filtered"
	grownTarget    = "grown"
	baselineSuffix = "-baseline"

	benchUser   = "bench"
	benchGroups = "sql.write,crm.user"

	plainPolicy  = "table_access: {default: read}\n"
	maskedPolicy = plainPolicy + "column_masks:\n  public.pgbench_accounts: {filler: consistent-hash}\n"

	// filteredPolicy hides none of pgbench's accounts from benchAttribute, and its budget is never spent.
	filteredPolicy = plainPolicy + "row_filters: {public.pgbench_accounts: \"bid = attribute('branch')::int\"}\n" +
		"budgets: {rows_per_day: 1000000000000, bytes_per_day: 1000000000000000}\n"
	benchAttribute = "branch=1"
)

// A target is what a load goes to: a database, or else a server.
type target struct {
	name     string
	database *pgx.ConnConfig
	server   *process

	// The rest is set only for Gatehouse.
	store     *store.Store
	token     string
	masked    bool
	filtered  bool
	leads     []string
	toolCalls atomic.Int64
}

func (b *bench) addToolbox(ctx context.Context) error {
	if b.toolbox == "" {
		return errors.New("give -toolbox its binary, or leave it out of -targets")
	}
	addr, err := freeAddress()
	if err != nil {
		return err
	}
	env := []string{
		"POSTGRES_HOST=" + b.database.Host, "POSTGRES_PORT=" + strconv.Itoa(int(b.database.Port)),
		"POSTGRES_DATABASE=" + b.database.Database, "POSTGRES_USER=" + b.database.User, "POSTGRES_PASSWORD=unused",
	}
	// It exports telemetry only if a flag asks for that.
	server, err := b.start(ctx, toolboxTarget, addr.String(), env, b.toolbox,
		"--prebuilt", "postgres", "--disable-version-check", "-a", addr.IP.String(), "-p", strconv.Itoa(addr.Port))
	b.targets = append(b.targets, &target{name: toolboxTarget, server: server})
	return err
}

type gatehouseSetup struct {
	name, binary string
	onPostgres   bool

	// policy is plainPolicy if it is empty.
	policy string

	// fill, if set, runs before the server starts.
	fill func(context.Context, *store.Store) error
}

func (b *bench) addGatehouse(ctx context.Context, setup gatehouseSetup) (err error) {
	base := filepath.Join(b.scratch, setup.name)
	cfg := store.Config{URL: "sqlite://" + base + ".db", SecretKey: fmt.Sprintf("%x", (rand.Text() + rand.Text())[:32])}
	if setup.onPostgres {
		if cfg.URL, err = b.createDatabase(ctx); err != nil {
			return err
		}
	}
	if err := os.WriteFile(base+".yaml", []byte(cmp.Or(setup.policy, plainPolicy)), 0o600); err != nil {
		return err
	}

	env := []string{"GATEHOUSE_DB=" + cfg.URL, "GATEHOUSE_SECRET_KEY=" + cfg.SecretKey, "GATEHOUSE_RATE_PER_MINUTE=100000000"}
	command := func(args ...string) (string, error) {
		var complaint strings.Builder
		cmd := exec.CommandContext(ctx, setup.binary, args...)
		cmd.Env, cmd.Stdin, cmd.Stderr = env, strings.NewReader(rand.Text()), &complaint
		said, err := cmd.Output()
		if err != nil {
			return "", fmt.Errorf("%s: %w: %s", cmd, err, &complaint)
		}
		return strings.TrimSpace(string(said)), nil
	}
	t := &target{name: setup.name, masked: setup.policy == maskedPolicy, filtered: setup.policy == filteredPolicy}
	if _, err := command("user", "add", benchUser, "--groups", benchGroups, "--password-stdin"); err != nil {
		return err
	}
	if t.filtered {
		if _, err := command("user", "set-attributes", benchUser, benchAttribute); err != nil {
			return err
		}
	}
	if t.token, err = command("token", "create", benchUser, "--scopes", benchGroups, "--label", "bench"); err != nil {
		return err
	}
	if t.store, err = store.OpenExisting(ctx, cfg); err != nil {
		return err
	}
	b.undo = append(b.undo, t.store.Close)
	if setup.fill != nil {
		if err := setup.fill(ctx, t.store); err != nil {
			return err
		}
	}

	addr, err := freeAddress()
	if err != nil {
		return err
	}
	t.server, err = b.start(ctx, t.name, addr.String(), env, setup.binary,
		"serve", "--addr", addr.String(), "--sql-url", b.postgres, "--policy", base+".yaml")
	if err != nil {
		return err
	}
	b.targets = append(b.targets, t)
	if err := createLeads(ctx, t); err != nil {
		return err
	}
	return t.settle(ctx)
}

func (b *bench) createDatabase(ctx context.Context) (string, error) {
	address, err := url.Parse(b.postgres)
	if err != nil {
		return "", err
	}
	name := "gatehouse_bench_" + strings.ToLower(rand.Text())
	if _, err := b.admin.Exec(ctx, "CREATE DATABASE "+name+" TEMPLATE template0"); err != nil {
		return "", err
	}
	b.undo = append(b.undo, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		_, err := b.admin.Exec(ctx, "DROP DATABASE "+name+" WITH (FORCE)")
		return err
	})
	address.Path = "/" + name
	return address.String(), nil
}

// settle waits until the server has summarized its audit log and is idle, so
// that the work that it put off doesn't slow the next target.
func (t *target) settle(ctx context.Context) error {
	// The server leaves the rows that don't yet fill a block.
	const blockRows = 512
	last := time.Duration(-1)
	return await(ctx, t.name+" to be idle", 10*time.Minute, func() (bool, error) {
		var behind int64
		if t.store != nil {
			err := t.store.QueryRow(ctx, `SELECT COALESCE((SELECT max(seq) FROM audit), 0) -
				COALESCE((SELECT last_seq FROM audit_blocks ORDER BY block DESC LIMIT 1), 0)`).Scan(&behind)
			if err != nil {
				return false, err
			}
		}
		used, err := t.server.cpu()
		idle := used == last
		last = used
		return idle && behind < blockRows, err
	})
}

// checkAudit fails unless each Gatehouse has one decision for each tool call.
func (b *bench) checkAudit(ctx context.Context) error {
	fmt.Fprintln(b.out)
	for _, t := range b.targets {
		if t.store == nil {
			continue
		}
		var decisions int64
		err := t.store.QueryRow(ctx, `SELECT count(*) FROM audit WHERE event_type = $1 AND user_name = $2`,
			string(store.Decided), benchUser).Scan(&decisions)
		if err != nil {
			return err
		}
		if calls := t.toolCalls.Load(); decisions != calls {
			return fmt.Errorf("%s: the audit log has %d decisions for %d tool calls", t.name, decisions, calls)
		}
		fmt.Fprintf(b.out, "%s: the audit log has a decision for each of %d tool calls\n", t.name, decisions)
	}
	return nil
}
