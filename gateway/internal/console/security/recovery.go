package security

import (
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
)

type recoveryPage struct {
	Done  string
	Codes []string
}

func (recoveryPage) Template() string { return "recovery.html" }

// afterFactorAdded shows the recovery codes that come with a first second factor.
func afterFactorAdded(v *page.Visit, notice string, codes []string) error {
	if len(codes) == 0 {
		return backToOverview(v, notice, nil)
	}
	return v.RenderResult(recoveryPage{Done: notice, Codes: codes})
}

func askToRenewRecoveryCodes(v *page.Visit) error {
	return page.Confirmation{
		Question: "Make new recovery codes?", Consequence: "The codes that you have saved stop working at once.",
		Button: "Make new codes", Cancel: "/security",
	}.Show(v)
}

func (p Pages) renewRecoveryCodes(v *page.Visit) error {
	codes, err := p.Identity.NewRecoveryCodes(v.Ctx, v.User())
	if err != nil {
		return err
	}
	return afterFactorAdded(v, "Your old recovery codes no longer work.", codes)
}
