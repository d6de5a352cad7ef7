package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// checkDiscovery reads the two documents by which an MCP client finds the sign-in.
func (e *checker) checkDiscovery(ctx context.Context) {
	const check = "public URL"
	if e.PublicURL == "" {
		e.pass(check, "none is set, so discovery was not checked; remote clients need GATEHOUSE_PUBLIC_URL")
		return
	}
	var found struct {
		Resource string `json:"resource"`
		Issuer   string `json:"issuer"`
	}
	for _, path := range []string{"/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-authorization-server"} {
		if err := fetchJSON(ctx, e.PublicURL+path, &found); err != nil {
			e.fail(check, err.Error(), "Start the server, check GATEHOUSE_PUBLIC_URL and its certificate, and let the proxy pass /.well-known/ with no sign-in or redirect.")
			return
		}
	}
	if found.Resource != e.PublicURL+"/mcp" || found.Issuer != e.PublicURL {
		e.fail(check, fmt.Sprintf("the server calls itself %.200q with the issuer %.200q, so clients will refuse it", found.Resource, found.Issuer),
			"Start the server with the same GATEHOUSE_PUBLIC_URL.")
		return
	}
	e.pass(check, "discovery leads to %s", found.Resource)
}

func fetchJSON(ctx context.Context, url string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	client := http.Client{
		Timeout:       10 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }() // only read
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers with status %d", url, response.StatusCode)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(into); err != nil {
		return fmt.Errorf("%s is not a discovery document: %w", url, err)
	}
	return nil
}
