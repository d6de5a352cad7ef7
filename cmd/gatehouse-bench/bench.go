package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// A bench owns all that a run starts or creates.
type bench struct {
	options
	out, progress io.Writer

	database *pgx.ConnConfig
	admin    *pgx.Conn
	scratch  string
	targets  []*target
	undo     []func() error
}

func newBench(ctx context.Context, o options, out, progress io.Writer) (*bench, error) {
	database, err := pgx.ParseConfig(o.postgres)
	if err != nil {
		return nil, err
	}
	hosts := []string{database.Host}
	for _, fallback := range database.Fallbacks {
		hosts = append(hosts, fallback.Host)
	}
	for _, host := range hosts {
		if addr, err := netip.ParseAddr(host); err != nil || !addr.IsLoopback() {
			return nil, errors.New("-postgres must be on a loopback address, such as 127.0.0.1")
		}
	}
	b := &bench{options: o, out: out, progress: progress, database: database}
	if err := b.prepare(ctx); err != nil {
		return nil, errors.Join(err, b.close())
	}
	return b, nil
}

// prepare also prints the conditions that the figures depend on.
func (b *bench) prepare(ctx context.Context) (err error) {
	if b.scratch, err = os.MkdirTemp(b.dir, "gatehouse-bench."); err != nil {
		return err
	}
	b.undo = append(b.undo, func() error { return os.RemoveAll(b.scratch) })
	const tmpfs = 0x01021994
	var disk syscall.Statfs_t
	if err := syscall.Statfs(b.scratch, &disk); err != nil {
		return err
	}
	if disk.Type == tmpfs {
		return fmt.Errorf("%s is in memory, where fsync is free: give -dir a folder on a disk", b.dir)
	}

	if b.admin, err = pgx.ConnectConfig(ctx, b.database); err != nil {
		return err
	}
	b.undo = append(b.undo, func() error { return b.admin.Close(context.Background()) })
	var version, fsync string
	if err := b.admin.QueryRow(ctx, `SELECT current_setting('server_version'), current_setting('fsync')`).Scan(&version, &fsync); err != nil {
		return err
	}
	fmt.Fprintf(b.out, "%d cores; Postgres %s, fsync %s\n", runtime.NumCPU(), version, fsync)
	return nil
}

func (b *bench) close() (err error) {
	for _, undo := range slices.Backward(b.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

func (b *bench) sideBySide(ctx context.Context) error {
	for _, name := range b.options.targets {
		if err := b.add(ctx, name); err != nil {
			return fmt.Errorf("start %s: %w", name, err)
		}
	}
	return b.compare(ctx, slices.DeleteFunc(workloads(), func(w workload) bool { return !slices.Contains(b.cases, w.name) }))
}

func (b *bench) add(ctx context.Context, name string) error {
	switch name {
	case pgxTarget:
		b.targets = append(b.targets, &target{name: name, database: b.database})
		return nil
	case bareTarget:
		return b.addBare(ctx)
	case toolboxTarget:
		return b.addToolbox(ctx)
	}
	setup := gatehouseSetup{name: name, binary: b.gatehouse, onPostgres: name == postgresTarget}
	switch name {
	case maskedTarget:
		setup.policy = maskedPolicy
	case filteredTarget:
		setup.policy = filteredPolicy
	}
	if err := b.addGatehouse(ctx, setup); err != nil || b.baseline == "" {
		return err
	}
	setup.name, setup.binary = name+baselineSuffix, b.baseline
	return b.addGatehouse(ctx, setup)
}

// compare interleaves the targets, and starts each round with another, so that
// a drift in the machine's speed falls on all alike.
func (b *bench) compare(ctx context.Context, cases []workload) error {
	var lines []line
	for _, w := range cases {
		targets := slices.DeleteFunc(slices.Clone(b.targets), func(t *target) bool { return !w.runsOn(t) })
		runs := map[*target][]figures{}
		for round := range b.rounds {
			for i := range targets {
				t := targets[(i+round)%len(targets)]
				f, err := measure(ctx, t, w, b.duration)
				if err != nil {
					return fmt.Errorf("%s on %s: %w", w.name, t.name, err)
				}
				fmt.Fprintf(b.progress, "round %d: %s on %s: %.0f calls/s\n", round+1, w.name, t.name, f.rate)
				runs[t] = append(runs[t], f)
			}
		}
		for _, t := range targets {
			lines = append(lines, line{w, t.name, runs[t]})
		}
	}
	if len(lines) == 0 {
		return errors.New("none of these cases runs on these targets")
	}
	fmt.Fprintf(b.out, "Medians of %d interleaved runs of %s. Memory is the highest of any run.\n", b.rounds, b.duration)
	return report(b.out, lines)
}
