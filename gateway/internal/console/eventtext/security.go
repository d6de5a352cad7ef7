package eventtext

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// actionTitles has the actions whose names don't read well as they are.
var actionTitles = map[string]string{
	"attributes_set":          "Attributes changed",
	"browser_replaced":        "Earlier sign-in of the same browser ended",
	"browser_revoked":         "Signed out",
	"code_reused":             "Authorization code reused",
	"contained":               "Agent contained",
	"containment_cleared":     "Containment cleared",
	"grant_created":           "App connected",
	"grant_refused":           "App denied",
	"grant_revoked":           "App disconnected",
	"groups_set":              "Groups changed",
	"login_revoked":           "Signed out of the API",
	"passkey_alone_allowed":   "Passkey allowed alone",
	"passkey_alone_forbidden": "Passkey no longer allowed alone",
	"second_step_asked":       "First step passed",
	"server_connected":        "Connected to a server",
	"server_disconnected":     "Disconnected from a server",
	"server_sign_in_ended":    "A server ended the sign-in",
	"set_up_link_created":     "Set-up link created",
	"set_up_link_used":        "Set-up link used",
	"sign_in_failed":          "Sign-in failed",
	"sign_in_failures_muted":  "Too many failed sign-ins to list",
	"totp_added":              "Authenticator app added",
	"totp_removed":            "Authenticator app removed",
	"user_added":              "Account created",
	"user_disabled":           "Account disabled",
	"user_enabled":            "Account enabled",
	"user_offboarded":         "Account closed",
	"user_reset":              "Sign-in reset",
}

var signInMethods = map[string]string{
	"code":          "a code",
	"external":      "team sign-in",
	"passkey":       "a passkey",
	"password":      "a password",
	"recovery_code": "a recovery code",
	"set_up_link":   "a set-up link",
	"totp":          "the authenticator app",
}

// changedAttributes names those that were added, changed or removed.
func changedAttributes(note identity.SecurityNote) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(note.Attributes)), maps.Keys(note.PreviousAttributes))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return note.Attributes[name] == note.PreviousAttributes[name] })
}

// SecurityEvent describes a SECURITY row, for the person that it concerns.
func SecurityEvent(e *store.Event) Description {
	var note identity.SecurityNote
	_ = json.Unmarshal(e.Payload, &note) // a field of another shape is just left out
	d := Description{
		At: time.UnixMilli(e.Time), What: actionTitles[note.Action], Advice: note.Detail,
		Alarming: strings.HasPrefix(note.Action, "sign_in_fail") || strings.HasSuffix(note.Action, "_reused") || note.Action == "contained",
	}
	if d.What == "" {
		d.What = strings.TrimSuffix(prose.Sentence(strings.ReplaceAll(note.Action, "_", " ")), ".")
	}
	if note.By == e.User {
		note.By = ""
	}
	var facts []string
	for _, fact := range [][2]string{
		{"", note.Label}, {"", strings.Join(note.Groups, ", ")}, {"", strings.Join(changedAttributes(note), ", ")},
		{"with ", cmp.Or(signInMethods[note.Method], note.Method)},
		{"untrusted text in ", note.Source}, {"the secret table ", note.SecretTable},
		{"by ", strings.Trim(note.By, "()")}, {"from ", note.Address},
	} {
		if fact[1] != "" {
			facts = append(facts, fact[0]+fact[1])
		}
	}
	d.Facts = strings.Join(facts, " · ")
	return d
}
