package policydiff

import (
	"cmp"
	"context"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/dryrun"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/store"
)

// maxQuoted bounds an example and a reason, in characters.
const maxQuoted = 600

// ruleNoAccess stands for the refusal of a caller that is not offered the database.
const ruleNoAccess = "no_access"

// A replay adds the statements whose decision changes to a report.
type replay struct {
	report *Report
	tenant string
	// senders is by user and credential.
	senders   map[[2]string]sender
	databases map[string]pair
	// changes is by the value that each has without its count and example.
	changes map[StatementChange]*StatementChange
}

func newReplay(report *Report, pairs []pair, senders []sender, tenant string) *replay {
	r := &replay{report, tenant, map[[2]string]sender{}, map[string]pair{}, map[StatementChange]*StatementChange{}}
	for _, s := range senders {
		r.senders[[2]string{s.User, s.Credential}] = s
	}
	for _, p := range pairs {
		if r.databases[p.name()] = p; p.before != nil {
			r.databases[p.before.Name] = p
		}
	}
	if len(pairs) == 1 {
		r.databases[policy.DefaultDatabase] = pairs[0] // the log may be older than the name
	}
	return r
}

func (r *replay) run(ctx context.Context, log store.Reader) error {
	for c, err := range callsSince(ctx, log, r.report.Since) {
		if err != nil {
			return err
		} else if r.add(c); r.report.Truncated {
			break
		}
	}
	slices.SortStableFunc(r.report.Statements, func(a, b *StatementChange) int { return cmp.Compare(b.Count, a.Count) })
	return nil
}

func (r *replay) add(c call) {
	s, knownSender := r.senders[[2]string{c.user, c.credential}]
	database, knownDatabase := r.databases[c.database]
	if !knownSender || !knownDatabase || len(c.statements) == 0 {
		r.report.Skipped++
		return
	}
	m := database.moveOf(s)
	for _, st := range slices.Backward(c.statements) {
		if r.report.Truncated = r.report.Replayed == r.report.Limit; r.report.Truncated {
			return
		}
		r.report.Replayed++
		was, now := dryrun.Show(r.decide(m.from, s.before, c, st)), r.decide(m.to, s.after, c, st)
		change := StatementChange{
			Who: s.Who, Place: database.place(m), Was: was.Decision, Decision: dryrun.Show(now).Decision,
			Rule: cmp.Or(string(now.Rule), now.MatchedRule), Reason: clip(now.Reason),
		}
		if change.Was == change.Decision {
			continue
		}
		if r.changes[change] == nil {
			first := change
			first.Example = clip(st.SQL)
			r.changes[change], r.report.Statements = &first, append(r.report.Statements, &first)
		}
		r.changes[change].Count++
	}
}

// decide gives the verdict that a statement of a call would get under a profile, or under none.
func (r *replay) decide(p *Profile, caller tool.Caller, c call, st statement) policy.Verdict {
	if p == nil {
		return policy.Verdict{Rule: ruleNoAccess, Reason: "The policy has no such database, or none of the sender's groups opens it."}
	}
	mayWrite := p.MayWrite(caller)
	if c.tool == "write" && !mayWrite {
		return policy.Verdict{Rule: policy.RuleScope, Reason: "The tool write is only for a sender that may write. " + p.WhyNoWrite(caller)}
	}
	v := p.Policy.Decide(p.Catalog, policy.Request{SQL: st.SQL, MayWrite: mayWrite, Tenant: r.tenant, Params: &st.Params}).WithParams(st.Params).WithAttributes(caller.Attributes)
	if v.Rule == policy.RuleScope {
		v.Reason += " " + p.WhyNoWrite(caller)
	}
	if v.Hold != "" && !caller.IsAgent() {
		v.Hold, v.Reason = "", "A person's own write waits for nobody."
	}
	return v
}

func clip(text string) string {
	characters := 0
	for i := range text {
		if characters++; characters > maxQuoted {
			return text[:i] + "…"
		}
	}
	return text
}
