package floods

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A flood is calls that one credential sends at once.
type flood struct {
	calls int

	// CALL in arguments stands for the number of the call, from 0.
	tool, arguments string

	// atLeast is the size of a whole answer.
	atLeast int

	// invalid is for calls that are meant to fail.
	invalid bool

	// alone is for a call that has the gateway to itself, and so must not be refused.
	alone bool

	// pause is how long each caller leaves its answer unread.
	pause time.Duration
}

func query(calls int, sql, more string) flood {
	return flood{calls: calls, tool: "query", arguments: `{"intent":"a flood","sql":"` + sql + `"` + more + `}`}
}

func BenchmarkFloods(b *testing.B) {
	s := newSite(b)
	calm := s.token(b)
	tokens := make([]string, 24)
	for i := range tokens {
		tokens[i] = s.token(b)
	}
	s.addTickets(b, calm)

	lists := flood{calls: 16, tool: "helpdesk_ticket__list", arguments: `{"limit":200}`, atLeast: 40_000_000}
	texts := flood{calls: 16, tool: "files__text", arguments: `{}`, atLeast: 7_800_000}
	params := query(64, "SELECT jsonb_array_length($1::jsonb)", `,"params":[[`+strings.Repeat("{},", 339_999)+`{}]]`)
	statements := query(16, "SELECT 1 WHERE 1 IN ("+strings.Repeat("1,", 500_000)+"1)", "")
	longest := flood{calls: 1, tool: lists.tool, arguments: `{"limit":1000}`, atLeast: 200_000_000}
	lone := longest
	lone.alone = true
	unread := lists
	unread.pause = 3 * time.Second
	for _, test := range []struct {
		name   string
		floods []flood
	}{
		{"lists", []flood{lists}},
		{"upstream", []flood{texts}},
		{"params", []flood{params}},
		{"all-from-24-credentials", slices.Repeat([]flood{lists, texts, params}, 8)},
		{"lists-left-unread", []flood{unread}},
		{"longest-list", []flood{lone}},
		{"upstream-objects", []flood{{calls: 16, tool: "files__objects", arguments: `{}`, atLeast: 7_800_000}}},
		{"long-statements", []flood{statements}},
		{"statements-beside-upstream", []flood{statements, texts, texts, texts}},
		{"conditions-beside-longest-list", []flood{query(4, "SELECT 1 FROM notes WHERE id = 0 AND ("+strings.Repeat("id=1 or ", 125_000)+"true) AND false", ""), longest, texts, texts}},
		{"invalid-arguments", []flood{{calls: 64, invalid: true, tool: "write", arguments: `{"statements":[` + strings.Repeat("{},", 340_000) + `{}]}`}}},
		{"trials", []flood{query(4, "UPDATE notes SET seen = seen + 1 WHERE part = CALL", "")}},
	} {
		b.Run(test.name, func(b *testing.B) {
			for b.Loop() {
				srv, stop := s.serve(b)
				srv.measure(b, calm, tokens, test.floods)
				stop()
			}
		})
	}
}

func (s *site) addTickets(b *testing.B, token string) {
	srv, stop := s.serve(b)
	defer stop()
	ticket := `{"subject":"Long","body":"` + strings.Repeat("lorem ipsum dolor si", 5000) + `"}`
	for range 200 {
		_, err := srv.call(token, flood{tool: "helpdesk_ticket__bulk_create", arguments: `{"rows":[` + strings.Repeat(ticket+",", 4) + ticket + `]}`})
		must(b, err)
	}
}

func (srv server) measure(b *testing.B, calm string, tokens []string, floods []flood) {
	small := query(1, "SELECT id FROM notes WHERE id = 7", "")
	_, err := srv.call(calm, small)
	must(b, err)
	var answered, refused atomic.Int64
	var callers sync.WaitGroup
	for i, f := range floods {
		for n := range f.calls {
			f := f
			f.arguments = strings.Replace(f.arguments, "CALL", strconv.Itoa(n), 1)
			callers.Go(func() {
				switch ok, err := srv.call(tokens[i], f); {
				case ok, f.invalid && errors.Is(err, errFailed):
					answered.Add(1)
				case err != nil:
					b.Error(err)
				case f.alone:
					b.Error(f.tool, "was refused")
				default:
					refused.Add(1)
				}
			})
		}
	}
	done := make(chan struct{})
	go func() {
		callers.Wait()
		close(done)
	}()
	var worst time.Duration
	for tick, flooding := time.Tick(20*time.Millisecond), true; flooding; {
		start := time.Now()
		if ok, err := srv.call(calm, small); !ok {
			b.Error("the small read was refused, or failed:", err)
		}
		worst = max(worst, time.Since(start))
		select {
		case <-tick:
		case <-done:
			flooding = false
		}
	}
	status, err := srv.process.NewStatus()
	must(b, err)
	b.ReportMetric(float64(status.VmHWM)/(1<<20), "peak-MiB")
	b.ReportMetric(float64(worst.Milliseconds()), "worst-read-ms")
	b.ReportMetric(float64(answered.Load()), "answered")
	b.ReportMetric(float64(refused.Load()), "refused")
}

var errFailed = errors.New("the call failed")

// call is not ok, with no error, for a refusal that names the gateway's memory.
func (srv server) call(token string, f flood) (ok bool, err error) {
	body := io.MultiReader(
		strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+f.tool+`","_meta":{`+
			`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}},"arguments":`),
		strings.NewReader(f.arguments), strings.NewReader(`}}`))
	request, err := http.NewRequest(http.MethodPost, srv.url+"/mcp", body)
	if err != nil {
		return false, err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + token}, "Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {f.tool},
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false, err
	}
	defer func() { _ = response.Body.Close() }()
	time.Sleep(f.pause)
	start, err := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if err != nil {
		return false, err
	}
	rest, err := io.Copy(io.Discard, response.Body)
	switch text := string(start); {
	case err != nil, strings.Contains(text, "gateway's memory"):
		return false, err
	case response.StatusCode != http.StatusOK, len(start)+int(rest) < f.atLeast, rest == 0 && !strings.Contains(text, `"isError":false`):
		return false, fmt.Errorf("%w: %s: %d %.300s", errFailed, f.tool, response.StatusCode, text)
	default:
		return true, nil
	}
}
