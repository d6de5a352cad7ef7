package oidc

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
)

const (
	requestTimeout = 10 * time.Second
	maxAnswer      = 1 << 20
)

// provider keeps the first discovery that succeeds. Sign-ins that arrive
// together share one request.
func (c *Client) provider(ctx context.Context) (*gooidc.Provider, error) {
	if provider := c.discovered.Load(); provider != nil {
		return provider, nil
	}
	_, err, _ := c.discovering.Do("", func() (any, error) { return nil, c.discover(context.WithoutCancel(ctx)) })
	if err != nil {
		return nil, fmt.Errorf("discover the OpenID Connect provider %s: %w", c.config.Issuer, err)
	}
	return c.discovered.Load(), nil
}

func (c *Client) discover(ctx context.Context) error {
	provider, err := gooidc.NewProvider(gooidc.ClientContext(ctx, c.http), c.config.Issuer)
	if err != nil {
		return err
	}
	var found gooidc.ProviderConfig
	if err := provider.Claims(&found); err != nil {
		return err
	}
	if err := checkEndpoints(found); err != nil {
		return err
	}
	c.discovered.Store(provider)
	return nil
}

// lacksAuthTime reports whether the provider lists its claims, and auth_time is not among them.
func lacksAuthTime(provider *gooidc.Provider) bool {
	var found struct {
		Claims []string `json:"claims_supported"`
	}
	return provider.Claims(&found) == nil && len(found.Claims) > 0 && !slices.Contains(found.Claims, "auth_time")
}

// checkEndpoints keeps the secret, the codes and the keys as safe in transit as
// the issuer's own address.
func checkEndpoints(found gooidc.ProviderConfig) error {
	scheme, _, _ := strings.Cut(found.IssuerURL, "://")
	endpoints := []string{found.AuthURL, found.TokenURL, found.JWKSURL}
	if found.UserInfoURL != "" {
		endpoints = append(endpoints, found.UserInfoURL)
	}
	for _, endpoint := range endpoints {
		if !strings.HasPrefix(endpoint, "https://") && !strings.HasPrefix(endpoint, scheme+"://") {
			return fmt.Errorf("its endpoint %.200q is not an https address", endpoint)
		}
	}
	return nil
}

// boundedClient follows no redirect, as one could take the secret elsewhere.
func boundedClient() *http.Client {
	return &http.Client{
		Timeout: requestTimeout, Transport: boundedTransport{},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type boundedTransport struct{}

func (boundedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(r)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
	}
	return response, err
}
