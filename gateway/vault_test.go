package gateway_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/gateway"
)

func (c caller) mask(values ...string) []string {
	var result struct{ Names []string }
	_ = json.Unmarshal(c("help__names", `{"of":`+marshal(values)+`}`).Result.Structured, &result) // then there are none
	return result.Names
}

// restore gives "ended" for a token that is refused with advice.
func (c caller) restore(text string) string {
	a := c("help__restore", `{"text":`+marshal(text)+`}`)
	if strings.Contains(a.field("error"), "read the record again") {
		return "ended"
	}
	return a.field("text")
}

func TestEachSessionHasItsOwnVaultAndNumbersNeverRepeat(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		first, end := b.session(b.agent)
		second, _ := b.session(b.agent)
		same(b.rig, fmt.Sprint(first.mask("Ada", "NAME_1", "Ada")), "[NAME_1 NAME_2 NAME_1]")
		same(b.rig, fmt.Sprint(second.mask("Ada")), "[NAME_3]")
		b.sweep()
		same(b.rig, first.restore("Dear NAME_1, (NAME_2)."), "Dear Ada, (NAME_1).")
		const alike = "ITEM_1 NAME_4 NAME_01 NAME_0 name_1 XNAME_1 NAME_1x MY_NAME_1 NAME_99999999999999999999"
		same(b.rig, first.restore(alike), alike)
		same(b.rig, second.restore("NAME_1"), "ended")
		same(b.rig, b.stateless(b.agent).restore("NAME_1"), "ended")
		_, other := b.issue("owner", "test.user")
		same(b.rig, b.stateless(other).restore("NAME_1"), "NAME_1")

		plan := first("bank__blind", `{"to":"Ms NAME_1"}`).field("plan_id")
		same(b.rig, second("bank__blind", `{"to":"Ms NAME_3"}`).field("plan_id"), plan)
		end()
		b.sweep()
		same(b.rig, b.count("vault_entries"), 1)
		b.want(second("bank__tip", `{"to":"NAME_1"}`), 200, "read the record again")
		b.want(b.get(b.approver, "/api/plans/"+plan), 200, `{\"to\":\"Ms Ada\"}`)
		b.want(b.approve(plan), 200, "Ms Ada")
		b.wantPaid(1)
		b.lacks(b.auditLog(), "Ada")
	})
}

func TestACredentialsTokensLastADayFromTheirLastUse(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		call := b.stateless(b.agent)
		call.mask("Ada", "Bo", "Cy")
		b.clock.Advance(day)
		same(b.rig, call.restore("NAME_1"), "Ada")
		b.want(b.post(b.agent, "/api/help/names", `{"of":["Bo"]}`), 200, "NAME_2")
		b.clock.Advance(day)
		same(b.rig, call.restore("NAME_3"), "ended")
		same(b.rig, fmt.Sprint(call.mask("Cy")), "[NAME_4]")
		b.sweep()
		same(b.rig, call.restore("NAME_1 NAME_2 NAME_4"), "Ada Bo Cy")
		same(b.rig, call.restore("NAME_3"), "ended")
	})
}

func TestAStdioVaultLastsAsLongAsItsProcess(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		in, requests := io.Pipe()
		replies, out := io.Pipe()
		served, lines := make(chan error, 1), bufio.NewScanner(replies)
		go func() { served <- b.gateway.ServeStdio(b.Context(), b.agent, in, out) }()
		exchange := func(message string) (a answer) {
			_, err := fmt.Fprintln(requests, message)
			b.must(err)
			lines.Scan()
			b.must(json.Unmarshal(lines.Bytes(), &a))
			return a
		}
		exchange(initialize)
		call := caller(func(name, args string) answer { return exchange(callMessage(name, args)) })
		call.mask("Ada")
		b.clock.Advance(3 * day)
		b.sweep()
		same(b.rig, call.restore("NAME_1"), "Ada")
		same(b.rig, b.stateless(b.agent).restore("NAME_1"), "ended")
		b.must(requests.Close())
		b.must(<-served)
		same(b.rig, b.count("vault_entries"), 0)
	})
}

func TestParallelCallsAgreeOnTokens(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		replicas := []*rig{b.rig, b.start(b.TB, b.clock, gateway.Config{})}
		var shared []string
		for i := range 300 {
			shared = append(shared, fmt.Sprint("shared ", i))
		}
		got := make([][]string, 8)
		together(8, func(n int) {
			got[n] = replicas[n%2].stateless(b.agent).mask(append([]string{fmt.Sprint(n)}, shared...)...)
		})
		for n, tokens := range got {
			same(b.rig, slices.Equal(tokens[1:], got[0][1:]), true)
			same(b.rig, b.stateless(b.agent).restore(tokens[0]), fmt.Sprint(n))
		}
		same(b.rig, b.count("vault_entries"), 308)
	})
}

func TestATokenNeverMeansAnotherValue(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		type use struct {
			Vault int
			Wait  time.Duration
			Value string
		}
		uses := rapid.Custom(func(t *rapid.T) use {
			return use{
				Vault: rapid.IntRange(0, 1).Draw(t, "vault"),
				Wait:  rapid.SampledFrom([]time.Duration{0, 0, time.Hour, 9 * time.Hour}).Draw(t, "wait"),
				Value: rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"Ada", "ada", "NAME_1", "$1", `"\`})).Draw(t, "value"),
			}
		})
		_, agent := b.issue("owner", "test.user")
		meanings, vaults := map[string]use{}, []caller{b.stateless(agent), nil}
		for seed := range 60 {
			u := uses.Example(seed)
			if b.clock.Advance(u.Wait); u.Wait > 0 || vaults[1] == nil {
				vaults[1], _ = b.session(agent)
			}
			u.Wait = 0
			tokens := vaults[u.Vault].mask(u.Value, u.Value)
			same(b.rig, tokens[0], tokens[1])
			if before, ok := meanings[tokens[0]]; ok {
				same(b.rig, before, u)
			}
			meanings[tokens[0]] = u
			same(b.rig, vaults[u.Vault].restore("<"+tokens[0]+">"), "<"+u.Value+">")
			same(b.rig, vaults[1-u.Vault].restore(tokens[0]), "ended")
		}
	})
}
