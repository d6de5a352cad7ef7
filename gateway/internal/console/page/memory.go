package page

import (
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
)

// claimMemory comes before the form is read, and so before any guard. It only chooses
// whose memory that is. The pages of a stranger are small, and are not counted.
func (v *Visit) claimMemory() (claim *memory.Claim, err error) {
	if credential := v.likelyCredential(); credential != "" {
		claim, err = middleware.ClaimMemory(v.echo, v.Memory, credential)
	} else if v.Request.Method == http.MethodPost {
		claim, err = middleware.ClaimMemory(v.echo, v.StrangersMemory, v.ClientAddress())
	}
	v.Request = v.echo.Request()
	v.Ctx = v.Request.Context()
	return claim, err
}

func (v *Visit) likelyCredential() string {
	if v.Cookie(SessionCookie) == "" {
		return ""
	}
	p, err := v.Authority.Provisional(v.Ctx, access.Auth{Transport: access.Console, Secret: v.Session()})
	if err != nil {
		return ""
	}
	return p.Credential.ID
}
