package security

import (
	"errors"
	"net/url"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A server is a system that a person's agents call as them.
type server struct {
	tool.Connection
	connector tool.Connector
}

func (p Pages) servers(v *page.Visit) (all []server, err error) {
	for _, connector := range p.Connectors {
		connections, err := connector.Connections(v.Ctx, v.Principal.Caller)
		if err != nil {
			return nil, err
		}
		for _, c := range connections {
			all = append(all, server{c, connector})
		}
	}
	return all, nil
}

// withServer finds the server in the path, and shows its refusals on the Security page.
func (p Pages) withServer(failed string, next func(*page.Visit, server) error) page.Handler {
	return func(v *page.Visit) error {
		all, err := p.servers(v)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(all, func(s server) bool { return s.ID == v.Request.PathValue("id") })
		if i < 0 {
			return v.RedirectWithWarning("/security", "There is no such server, or you hold none of its groups.")
		}
		err = next(v, all[i])
		if refusal, ok := errors.AsType[*tool.Error](err); ok {
			v.Log.Warn("a person's connection failed", "server", all[i].ID, "user", v.User(), "error", refusal.Message)
			return v.RedirectWithWarning("/security", prose.Sentence(all[i].Name+" "+failed+": "+refusal.Message))
		}
		return err
	}
}

// showServers is the link that an agent hands over. A fragment of its own would not outlive a sign-in.
func showServers(v *page.Visit) error { return v.Redirect("/security#servers") }

// connect gives each server a return address of its own, so that one can't
// pass another's code off as its own (RFC 9700, mix-up).
func connect(v *page.Visit, s server) error {
	link, err := s.connector.BeginConnect(v.Ctx, v.Principal.Caller, s.ID, v.BaseURL()+"/security/servers/"+url.PathEscape(s.ID)+"/callback")
	if err != nil {
		return err
	}
	return v.Redirect(link)
}

func finishConnect(v *page.Visit, s server) error {
	if err := s.connector.FinishConnect(v.Ctx, v.Principal.Caller, s.ID, v.Request.URL.Query()); err != nil {
		return err
	}
	switch {
	case !s.AwaitsReview:
		return v.RedirectWithNotice("/security", "You are connected to "+s.Name+". Your agents now call it as you.")
	case v.IsAdmin():
		return v.RedirectWithNotice("/manage/modules", "You are connected to "+s.Name+". Press its Refresh to review its tools, and offer them to agents.")
	default:
		return v.RedirectWithNotice("/security", "You are connected to "+s.Name+". Your agents get its tools once an administrator has reviewed them.")
	}
}

func disconnect(v *page.Visit, s server) error {
	revoked, err := s.connector.Disconnect(v.Ctx, v.Principal.Caller, s.ID)
	notice := "You are disconnected from " + s.Name + "."
	if !revoked {
		notice += " Gatehouse has deleted your tokens, but " + s.Host + " did not confirm their end: you can also revoke them there."
	}
	return backToOverview(v, notice, err)
}
