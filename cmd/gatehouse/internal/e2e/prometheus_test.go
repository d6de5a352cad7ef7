package e2e

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/otlp/otlptest"
)

const deployDir = "../../../../deploy/"

func deployed(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(deployDir + name)
	must(t, err)
	return string(text)
}

// captures lists what the pattern's one group matches, sorted and once each.
func captures(pattern, text string) (all []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "promtool", args...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %q: %v\n%s", args, err, out)
	}
}

// startPrometheus runs the deployed configuration, with another target and a
// shorter interval.
func startPrometheus(srv *server, target string) *server {
	t := srv.t
	t.Helper()
	srv.file("alerts.yml", deployed(t, "prometheus/alerts.yml"))
	config := srv.file("prometheus.yml",
		strings.NewReplacer("gatehouse:9464", target, "15s", "1s").Replace(deployed(t, "prometheus/prometheus.yml")))
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	cmd := exec.CommandContext(t.Context(), "prometheus",
		"--config.file="+config, "--storage.tsdb.path="+t.TempDir(), "--web.listen-address=127.0.0.1:0")
	cmd.Stderr = log
	must(t, cmd.Start())
	must(t, log.Close())
	prometheus := &server{site: srv.site, logPath: log.Name(), client: srv.client}
	t.Cleanup(func() {
		_ = cmd.Wait() // the test's context has killed it
		if t.Failed() {
			t.Logf("Prometheus's log:\n%s", prometheus.log())
		}
	})
	eventually(t, "Prometheus is ready", func() bool {
		addresses := captures(`msg="Listening on".* address=(\S+)\s`, prometheus.log())
		if len(addresses) == 0 {
			return false
		}
		prometheus.url = "http://" + addresses[0]
		return prometheus.send("GET /-/ready", "").status == 200
	})
	return prometheus
}

func TestPrometheusScrapesWhatTheRulesAndDashboardName(t *testing.T) {
	t.Parallel()
	s := newSite(t, "GATEHOUSE_PUBLIC_URL=https://gate.example", "OTEL_EXPORTER_OTLP_ENDPOINT="+otlptest.New(t).HTTPURL)
	s.addShop()
	token := s.member("writer", "sql.write")
	srv := s.serve("--metrics-addr", "127.0.0.1:0")
	a := srv.session(token)
	a.query("SELECT 1")
	a.denied("table_access", "TABLE cards")

	target := captures(`metrics_addr=(\S+)`, srv.log())[0]
	private := &server{site: s, url: "http://" + target, client: srv.client}
	promtool(t, private.send("GET /metrics", "").is(200).body, "check", "metrics")

	prometheus := startPrometheus(srv, target)
	ask := func(expr string) doc {
		return prometheus.send("GET /api/v1/query?query="+url.QueryEscape(expr), "").is(200).json().at("data.result")
	}
	finds := func(expr string) bool { return len(ask(expr).items()) > 0 }
	eventually(t, "Prometheus has scraped twice, as a rate needs", func() bool { return finds("rate(gatehouse_rate_limited_total[1m])") })

	for _, expr := range []string{
		`up{job="gatehouse"} == 1`,
		`gatehouse_tool_calls_total{provider!="", tool="query", outcome="ok"} == 1`,
		`gatehouse_tool_call_duration_seconds_count{tool="query"} == 2`,
		`gatehouse_denials_total{rule="table_access"} == 1`,
		`gatehouse_sessions_open == 1`,
		`gatehouse_plans_waiting == 0`,
		`gatehouse_audit_commit_duration_seconds_count > 0`,
	} {
		if !finds(expr) {
			t.Errorf("%s is not so", expr)
		}
	}

	rules, dashboard := deployed(t, "prometheus/alerts.yml"), deployed(t, "grafana/gatehouse.json")
	for _, name := range captures(`\b((?:gatehouse|go|process)_[a-z_]+)`, rules+dashboard) {
		if !finds(name) {
			t.Errorf("there is no metric %s", name)
		}
	}
	for _, panel := range parse(t, dashboard).at("panels").items() {
		for _, expr := range panel.at("targets").each("expr") {
			if !finds(strings.ReplaceAll(expr, "$__rate_interval", "1m")) {
				t.Errorf("the panel %q gets no data from %s", panel.text("title"), expr)
			}
		}
	}
	wantWords(t, prometheus.send("GET /api/v1/rules", "").is(200).body, captures(`alert: (\w+)`, rules)...)
}

func TestEachAlertFiresOnlyWhenItShould(t *testing.T) {
	t.Parallel()
	alerts := captures(`alert: (\w+)`, deployed(t, "prometheus/alerts.yml"))
	firing := captures(`alertname: (\w+)\s+eval_time: \w+\s+exp_alerts:\s+-`, deployed(t, "prometheus/alerts_test.yml"))
	if len(alerts) == 0 || !slices.Equal(alerts, firing) {
		t.Errorf("the alerts are %q, and those with a test that fires them are %q", alerts, firing)
	}
	promtool(t, "", "test", "rules", deployDir+"prometheus/alerts_test.yml")
}
