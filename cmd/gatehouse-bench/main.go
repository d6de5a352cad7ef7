// Command gatehouse-bench measures Gatehouse beside plain pgx, a bare server and MCP Toolbox.
// It starts each server itself, on loopback. `make bench` gives it a Postgres.
// It reads memory and CPU time from /proc, so it needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	headlineCases   = "point16,point1,rows500"
	headlineTargets = bareTarget + "," + toolboxTarget + "," + sqliteTarget
)

type options struct {
	postgres, gatehouse, baseline, toolbox, dir string

	cases, targets []string
	duration, soak time.Duration
	rounds         int
	growth, writes bool
	growthRows     int
}

func main() {
	becomeBareIfAsked()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	if ctx.Err() != nil {
		// Ctrl-C reaches the servers too, and their failures are then no news.
		err = errors.New("interrupted")
	}
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "gatehouse-bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out, progress io.Writer) (err error) {
	o, err := parse(args, progress)
	if err != nil {
		return err
	}
	b, err := newBench(ctx, o, out, progress)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	switch {
	case o.growth:
		err = b.growth(ctx)
	case o.writes:
		err = b.writes(ctx)
	case o.soak > 0:
		err = b.soak(ctx)
	default:
		err = b.sideBySide(ctx)
	}
	if err != nil {
		return err
	}
	return b.checkAudit(ctx)
}

func parse(args []string, usage io.Writer) (o options, err error) {
	var cases []string
	for _, w := range workloads() {
		cases = append(cases, w.name)
	}
	targets := []string{pgxTarget, bareTarget, toolboxTarget, sqliteTarget, postgresTarget, maskedTarget, filteredTarget}

	flags := flag.NewFlagSet("gatehouse-bench", flag.ContinueOnError)
	flags.SetOutput(usage)
	flags.StringVar(&o.postgres, "postgres", "", "URL of a throwaway database on loopback, after pgbench -i")
	flags.StringVar(&o.gatehouse, "gatehouse", "bin/gatehouse", "the binary to measure")
	flags.StringVar(&o.baseline, "baseline", "", "a second gatehouse binary, to compare with")
	flags.StringVar(&o.toolbox, "toolbox", "", "Toolbox's native binary")
	flags.StringVar(&o.dir, "dir", "/var/tmp", "a folder on a real disk, for the SQLite stores")
	choose(flags, &o.cases, "cases", cases)
	choose(flags, &o.targets, "targets", targets)
	flags.BoolFunc("headline", "short for -cases "+headlineCases+" -targets "+headlineTargets, func(string) error {
		return errors.Join(flags.Set("cases", headlineCases), flags.Set("targets", headlineTargets))
	})
	flags.DurationVar(&o.duration, "duration", 5*time.Second, "the length of one run")
	flags.IntVar(&o.rounds, "rounds", 3, "runs of each case on each target")
	flags.BoolVar(&o.growth, "growth", false, "only compare a full SQLite store with an empty one")
	flags.BoolVar(&o.writes, "writes", false, "only measure a write with undo and without, and the preview of a large one")
	flags.IntVar(&o.growthRows, "growth-rows", 1_000_000, "audit rows in the full store")
	flags.DurationVar(&o.soak, "soak", 0, "only watch memory and goroutines under a mixed load, for this long")
	switch err := flags.Parse(args); {
	case err != nil:
		return o, err
	case flags.NArg() > 0:
		return o, fmt.Errorf("%q is not a flag: see -help", flags.Arg(0))
	case o.postgres == "":
		return o, errors.New("-postgres is missing: `make bench` sets it up")
	case o.duration <= 0 || o.duration > time.Hour || o.soak < 0 || o.soak > time.Hour:
		return o, errors.New("-duration and -soak must be above 0, and at most 1h")
	case o.rounds < 1 || o.rounds > 100:
		return o, errors.New("-rounds must be from 1 to 100")
	case o.growth && o.writes, (o.growth || o.writes) && o.soak > 0:
		return o, errors.New("give one of -growth, -writes and -soak")
	}
	return o, nil
}

// choose adds a flag that picks some of all, and defaults to all.
func choose(flags *flag.FlagSet, chosen *[]string, name string, all []string) {
	*chosen = all
	list := strings.Join(all, ",")
	flags.Func(name, "some of "+list+" (default all)", func(text string) error {
		names := strings.Split(text, ",")
		for _, name := range names {
			if !slices.Contains(all, name) {
				return fmt.Errorf("%q is not one of %s", name, list)
			}
		}
		*chosen = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !slices.Contains(names, name) })
		return nil
	})
}
