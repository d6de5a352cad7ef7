// Package toolcall is the client behind `gatehouse call`. It speaks MCP 2026-07-28,
// which has no sessions: a call is one POST, and leaves nothing open. It keeps
// arguments and answers as JSON text, as mcp-go's client would round large numbers.
package toolcall

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
)

const protocolVersion = mcp.ProtocolVersion20260728

// After each of these errors, nothing has changed.
var (
	ErrBadToken    = errors.New("the token was refused")
	ErrUnavailable = errors.New("the gateway is not available")
	ErrUnknownTool = errors.New("the token has no such tool")
)

// lenient reads an answer, in which a json column may repeat a name.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// A Client calls one gateway with one token.
type Client struct {
	endpoint, token, version string
	http                     *http.Client
}

// New takes the gateway's address, with or without /mcp, and this program's version.
func New(address, token, version string) (*Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(address, "?#") {
		// The address is not repeated, as it may hold a password.
		return nil, errors.New("write the gateway's address as http://HOST:PORT or https://HOST, with no user name or query")
	}
	return &Client{
		endpoint: strings.TrimSuffix(strings.TrimRight(address, "/"), "/mcp") + "/mcp", token: token, version: version,
		// Go would send the token along to any port or subdomain of the same host, and without TLS.
		http: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}, nil
}

type params struct {
	Name      string         `json:"name,omitzero"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Cursor    string         `json:"cursor,omitzero"`
	Meta      map[string]any `json:"_meta"`
}

// A response is the gateway's JSON-RPC answer.
type response struct {
	JSONRPC string         `json:"jsonrpc"`
	Result  jsontext.Value `json:"result"`
	Error   struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

func (c *Client) newRequest(ctx context.Context, method mcp.MCPMethod, p params) (*http.Request, error) {
	p.Meta = map[string]any{
		mcp.MetaKeyProtocolVersion:    protocolVersion,
		mcp.MetaKeyClientCapabilities: struct{}{},
		mcp.MetaKeyClientInfo:         map[string]string{"name": "gatehouse call", "version": c.version},
	}
	body, err := json.Marshal(map[string]any{"jsonrpc": mcp.JSONRPC_VERSION, "id": 1, "method": method, "params": p})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set(mcp.HeaderProtocolVersion, protocolVersion)
	request.Header.Set(mcp.HeaderMethod, string(method))
	if p.Name != "" {
		name, _ := mcp.EncodeHeaderValue(p.Name) // it takes any string
		request.Header.Set(mcp.HeaderName, name)
	}
	return request, nil
}

// send decodes the answer's result into result. It never repeats a request.
func (c *Client) send(ctx context.Context, method mcp.MCPMethod, p params, result any) error {
	if strings.ContainsFunc(c.token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Errorf("%w: it has a space, a line break or another character that no token has", ErrBadToken)
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := c.newRequest(ctx, method, p)
	if err != nil {
		return err
	}
	reply, err := c.http.Do(request)
	if err != nil && !connected.Load() {
		return fmt.Errorf("%w at %s: %w", ErrUnavailable, c.endpoint, errors.Unwrap(err))
	} else if err != nil {
		return unanswered(errors.Unwrap(err))
	}
	defer func() { _ = reply.Body.Close() }()

	var answer response
	if strings.HasPrefix(reply.Header.Get("Content-Type"), "application/json") {
		body, err := io.ReadAll(reply.Body)
		if err != nil {
			return unanswered(err)
		}
		if json.Unmarshal(body, &answer, lenient) != nil {
			answer = response{}
		}
	}
	if answer.JSONRPC != mcp.JSONRPC_VERSION {
		return c.foreign(reply)
	}
	if answer.Result == nil {
		return refusal(reply, answer)
	}
	return json.Unmarshal(answer.Result, result, lenient)
}

func unanswered(cause error) error {
	return fmt.Errorf("the gateway's answer did not arrive, so the call may have run: check before you repeat a write: %w", cause)
}

// foreign explains an answer that is not the gateway's, such as a proxy's.
func (c *Client) foreign(reply *http.Response) error {
	switch status := reply.StatusCode; {
	case status >= 300 && status < 400:
		return fmt.Errorf("%w at %s: it redirects to %.200q, and a token is not sent along a redirect", ErrUnavailable, c.endpoint, reply.Header.Get("Location"))
	case status >= 400 && status < 500:
		return fmt.Errorf("%w at %s: something else answers there, with status %d", ErrUnavailable, c.endpoint, status)
	default:
		return unanswered(fmt.Errorf("something else answered at %s, with status %d", c.endpoint, status))
	}
}

func refusal(reply *http.Response, answer response) error {
	switch status, message := reply.StatusCode, answer.Error.Message; {
	case status == http.StatusUnauthorized:
		return fmt.Errorf("%w: %s", ErrBadToken, message)
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		return fmt.Errorf("%w: %s", ErrUnavailable, message)
	case status == http.StatusOK && answer.Error.Code == mcp.INVALID_PARAMS:
		return fmt.Errorf("%w: %s", ErrUnknownTool, strings.TrimPrefix(message, "unknown tool: "))
	default:
		return fmt.Errorf("the gateway answered with status %d: %s", status, message)
	}
}
