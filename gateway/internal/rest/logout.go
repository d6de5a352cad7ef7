package rest

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// Logout serves POST /api/auth/logout. It passes no guard, as a token must be able
// to end over its rate limit, and while its owner is disabled. A caller who has a
// module's tool auth__logout gets that, through command.
func (a *API) Logout(command echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		ctx, secret := c.Request().Context(), middleware.BearerSecret(c.Request())
		if secret == "" {
			return identity.ErrUnauthenticated
		}
		auth := access.Auth{Transport: access.API, Secret: identity.DigestOf(secret)}
		switch p, err := a.Dispatcher.Authority.Current(ctx, auth); {
		case errors.Is(err, identity.ErrUnauthenticated):
		case err != nil:
			return err
		case p.View.Find("auth"+separator+"logout") != nil:
			c.SetParamNames("model", "command")
			c.SetParamValues("auth", "logout")
			return command(c)
		case p.Caller.IsAgent():
			return echo.NewHTTPError(http.StatusBadRequest, "this is an agent's token, which does not log out: revoke it in Security, or with `gatehouse token revoke`")
		}
		if err := a.Identity.SignOut(ctx, identity.APILogin, auth.Secret); err != nil {
			return err
		}
		return c.JSONBlob(http.StatusOK, []byte(`{"ok":true}`))
	}
}
