package main

import (
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestMain(m *testing.M) {
	becomeBareIfAsked()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStatistics(t *testing.T) {
	var latencies []time.Duration
	for n := range 200 {
		latencies = append(latencies, time.Duration(200-n))
	}
	for name, c := range map[string]struct{ got, want figures }{
		"many calls": {summarize(latencies, 4*time.Second), figures{rate: 50, p50: 100, p99: 198}},
		"one call":   {summarize([]time.Duration{7}, time.Second), figures{rate: 1, p50: 7, p99: 7}},
		"three runs": {combine([]figures{{9, 1, 5, 2, 70}, {1, 2, 9, 4, 10}, {4, 8, 6, 3, 20}}), figures{4, 2, 6, 3, 70}},
		"two runs":   {combine([]figures{{rate: 1}, {rate: 4}}), figures{rate: 2.5}},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, c.got, c.want)
		}
	}
}

func TestRatiosStandBesideTheirAims(t *testing.T) {
	var out strings.Builder
	w := workloads()[2]
	must(t, report(&out, []line{
		{w, bareTarget, []figures{{rate: 200}}},
		{w, toolboxTarget, []figures{{rate: 100}}},
		{w, sqliteTarget, []figures{{rate: 150, peakMiB: 60}}},
		{w, maskedTarget, []figures{{rate: 120}}},
	}))
	wantLines(t, out.String(), `sqlite / toolbox +1.50× +at least 2.8×: MISSED`,
		`bare / toolbox +2.00×`, `sqlite / bare +0.75× +75% of the ceiling`,
		`masked / sqlite +0.80× +at least 0.6×: met`, `60 MiB +under 100 MiB: met`)
}

func wantLines(t *testing.T, out string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(out) {
			t.Errorf("no %s in:\n%s", pattern, out)
		}
	}
}

func TestShortRun(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark reads /proc")
	}
	binary := filepath.Join(t.TempDir(), "gatehouse")
	if out, err := exec.Command("go", "build", "-ldflags=-s", "-o", binary, "../gatehouse").CombinedOutput(); err != nil {
		t.Fatalf("build the binary: %v\n%s", err, out)
	}
	database := storetest.Database(t)
	conn, err := pgx.Connect(t.Context(), database)
	must(t, err)
	defer func() { must(t, conn.Close(t.Context())) }()
	_, err = conn.Exec(t.Context(), `CREATE TABLE pgbench_accounts AS
		SELECT aid, 1 AS bid, 0 AS abalance, ''::char(84) AS filler FROM generate_series(1, 100000) aid;
		ALTER TABLE pgbench_accounts ADD PRIMARY KEY (aid)`)
	must(t, err)

	var out strings.Builder
	args := []string{"-postgres", database, "-gatehouse", binary, "-targets", "sqlite", "-duration", "1ms", "-rounds", "1"}
	must(t, run(t.Context(), append(args, "-cases", "rows500,get,tools"), &out, io.Discard))
	wantLines(t, out.String(), `rows500 +sqlite +\d`, `get +sqlite +\d`, `tools +sqlite +\d`, `a decision for each of \d{3,} tool calls`)

	must(t, run(t.Context(), append(args, "-targets", "bare,sqlite,filtered", "-cases", "point1,rows500"), &out, io.Discard))
	wantLines(t, out.String(), `rows500 +sqlite / bare +\S+ +\d+% of the ceiling`, `point1 +filtered / sqlite +\S+ +at least 0.8×`)

	must(t, run(t.Context(), append(args, "-writes"), &out, io.Discard))
	wantLines(t, out.String(), `write1 +undo / sqlite +\d`, `trigger1 +undo / sqlite +\d`, `preview +held p99 +\d`)

	_, err = conn.Exec(t.Context(), `ALTER TABLE pgbench_accounts ALTER bid TYPE int USING 2`)
	must(t, err)
	if err := run(t.Context(), args, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), "is wrong") {
		t.Errorf("wrong rows gave %v", err)
	}
}
