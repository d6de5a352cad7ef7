package upstream

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize/english"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/connection"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
)

// Health implements tool.HealthChecker. It lists each server's tools, calls none, and uses nobody's sign-in.
func (p *Provider) Health(ctx context.Context) ([]tool.Health, error) {
	modules, err := p.current(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]tool.Health, len(modules))
	var running sync.WaitGroup
	for i, m := range modules {
		running.Go(func() {
			all[i] = m.health(ctx)
			all[i].Module = m.row.ID
		})
	}
	running.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	return append(all, p.damaged...), nil
}

func (m *module) health(ctx context.Context) tool.Health {
	down := func(message string) tool.Health {
		if ctx.Err() != nil {
			return tool.Health{State: tool.Degraded, Message: "it is slow, still starting, or down", Remedy: "`gatehouse doctor` waits longer for its answer."}
		}
		return tool.Health{State: tool.Down, Message: message, Remedy: "Mend the server or its variables, or run `gatehouse module upgrade` with a corrected manifest."}
	}
	if m.unusable != nil {
		return down(m.unusable.Error())
	}
	timed, cancel := context.WithTimeout(ctx, listTimeout(m.Manifest))
	defer cancel()
	if m.shared != nil {
		offered, err := list(timed, m.shared)
		if err != nil {
			return down(forOperator(m.Upstream, err))
		}
		return m.healthOfPins(offered)
	}
	_, challenge, err := m.knock(timed)
	if err == nil {
		_, err = m.people.Client.Discover(timed, challenge)
	}
	if err != nil {
		return down(forOperator(m.Upstream, err))
	}
	return m.healthOfSignIn(ctx)
}

func (m *module) healthOfPins(offered map[string]remote.Definition) tool.Health {
	var changed []string
	for _, t := range m.Tools {
		if p := m.pinned[t.Name]; p.Withdrawn || !p.matches(offered[t.Name]) {
			changed = append(changed, m.NameOf(t))
		}
	}
	if changed == nil {
		return tool.Health{State: tool.Healthy, Message: "it answers, and its tools are as they were installed"}
	}
	return tool.Health{
		State: tool.Degraded, Message: "a tool has changed since it was installed, and will not be called: " + strings.Join(changed, ", "),
		Remedy: "Review and accept it with `gatehouse module upgrade " + m.row.ID + "`.",
	}
}

func (m *module) healthOfSignIn(ctx context.Context) tool.Health {
	var waiting []string
	for _, t := range m.Tools {
		if _, pinned := m.pinned[t.Name]; !pinned {
			waiting = append(waiting, m.NameOf(t))
		}
	}
	if waiting != nil {
		return tool.Health{State: tool.Degraded, Message: "it answers, but nobody has reviewed " + strings.Join(waiting, ", ") + ", which agents don't get yet", Remedy: howToPin(m.row.ID)}
	}
	health := tool.Health{State: tool.Healthy, Message: "it answers, and people can sign in"}
	live, err := m.people.Live(ctx)
	if err != nil {
		return health
	}
	health.Message += fmt.Sprintf("; %s connected", english.Plural(len(live), "person is", "people are"))
	var differing []string
	for _, t := range m.Tools {
		if slices.ContainsFunc(live, func(c connection.Connection) bool { return c.DiffersFrom(t.Name, m.pinned[t.Name].Meaning) }) {
			differing = append(differing, m.NameOf(t))
		}
	}
	if differing != nil {
		health.Message += "; to some, it describes " + strings.Join(differing, ", ") + " otherwise than pinned"
		health.Remedy = "That may go by their rights there. To see whether the tools have changed, press Refresh on the Modules page."
	}
	return health
}

func howToPin(id string) string {
	return "Connect on the Security page as an administrator and press Refresh on the Modules page, or run `gatehouse module upgrade " + id + " --sign-in`."
}
