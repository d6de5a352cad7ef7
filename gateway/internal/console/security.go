package console

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

const securityLogLength = 25

type securityPage struct {
	Groups       []string
	Factors      identity.Factors
	Apps, Tokens []identity.Credential
	Log          []securityEntry
	URL          string
}

type securityEntry struct {
	At           time.Time
	What, Detail string
	Alarming     bool
}

func showSecurity(v *visit) error {
	user, err := v.Identity.User(v.ctx, v.Store, v.user())
	if err != nil {
		return err
	}
	page := securityPage{Groups: user.Groups, URL: v.base() + "/mcp"}
	if page.Factors, err = v.Identity.Factors(v.ctx, user.Name); err != nil {
		return err
	}
	if page.Apps, err = v.liveCredentials(identity.OAuthGrant, user.Name); err != nil {
		return err
	}
	if page.Tokens, err = v.liveCredentials(identity.AgentToken, user.Name); err != nil {
		return err
	}
	events, err := v.Identity.SecurityLog(v.ctx, user.Name, securityLogLength)
	if err != nil {
		return err
	}
	for _, e := range events {
		page.Log = append(page.Log, describeSecurityEvent(e))
	}
	return v.render(http.StatusOK, "security", page)
}

// actionWords has the actions whose names don't read well as they are.
var actionWords = map[string]string{
	"browser_revoked": "Signed out",
	"grant_revoked":   "App revoked",
	"groups_set":      "Groups changed",
	"sign_in_failed":  "Sign-in failed",
	"totp_added":      "Authenticator app added",
	"totp_removed":    "Authenticator app removed",
	"user_added":      "Account created",
	"user_reset":      "Sign-in reset",
}

func describeSecurityEvent(e *store.Event) securityEntry {
	var note struct {
		Action, By, Address, Label, Method, Reason string
		Groups                                     []string
	}
	_ = json.Unmarshal(e.Payload, &note) // a field of another shape is just left out
	entry := securityEntry{
		At: time.UnixMilli(e.Time), What: actionWords[note.Action],
		Alarming: strings.HasSuffix(note.Action, "_failed") || strings.HasSuffix(note.Action, "_reused"),
	}
	if entry.What == "" {
		entry.What = strings.TrimSuffix(sentence(strings.ReplaceAll(note.Action, "_", " ")), ".")
	}
	if note.By == e.User {
		note.By = ""
	}
	var details []string
	for _, detail := range [][2]string{
		{"", note.Label}, {"", strings.Join(note.Groups, ", ")}, {"with ", strings.ReplaceAll(note.Method, "_", " ")},
		{"by ", strings.Trim(note.By, "()")}, {"from ", note.Address}, {"", note.Reason},
	} {
		if detail[1] != "" {
			details = append(details, detail[0]+detail[1])
		}
	}
	entry.Detail = strings.Join(details, " · ")
	return entry
}
