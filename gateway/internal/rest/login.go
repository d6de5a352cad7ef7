package rest

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/oauth/identity"
)

// Login serves POST /api/auth/login.
func (a *API) Login(c echo.Context) error {
	var req struct {
		Username string `json:"username"`
		Password string `json:"password"`
		Code     string `json:"code"`
	}
	if err := bind(c, &req, `{"username":"…","password":"…","code":"…"}`); err != nil {
		return err
	}
	credential, token, err := a.Identity.Login(c.Request().Context(), identity.Attempt{
		Name: req.Username, Password: req.Password, Code: req.Code, Address: a.Site.ClientAddress(c.Request()),
	})
	if err != nil {
		return err
	}
	c.Response().Header().Set("Cache-Control", "no-store")
	return c.JSON(http.StatusOK, struct {
		Token     string    `json:"token"`
		ExpiresAt time.Time `json:"expires_at"`
	}{token, credential.ExpiresAt})
}
