package mcp

import (
	"cmp"
	"context"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
)

// ServeHTTP is the Streamable HTTP transport. Every answer is plain JSON, so
// there is nothing to resume and Last-Event-ID is ignored. 2026-07-28 has no
// sessions, and ignores Mcp-Session-Id too.
func (s *Server) ServeHTTP(c echo.Context, in middleware.Admitted) error {
	r := c.Request()
	from := sender{auth: in.Auth, credential: in.Credential}
	if r.Header.Get(mcp.HeaderProtocolVersion) != statelessVersion {
		from.auth.Session = r.Header.Get(mcp.HeaderSessionID)
	}
	if r.Method == http.MethodDelete && from.auth.Session != "" {
		if _, err := s.Authority.Current(r.Context(), from.auth); err != nil {
			return err
		}
		if err := s.Sessions.End(r.Context(), from.auth.Session); err != nil {
			return err
		}
		return c.NoContent(http.StatusNoContent)
	}

	var answer reply
	var err error
	switch {
	case r.Method == http.MethodPost:
		answer, err = s.post(c, from)
	case r.Method == http.MethodDelete && r.Header.Get(mcp.HeaderProtocolVersion) != statelessVersion:
		answer = badRequest(nil, mcp.INVALID_REQUEST, "DELETE ends the session that the Mcp-Session-Id header names")
	default:
		c.Response().Header().Set("Allow", "POST, DELETE")
		answer = errorReply(http.StatusMethodNotAllowed, &rpcError{Code: mcp.INVALID_REQUEST, Message: "there is no event stream: POST each message"})
	}
	if err == nil && answer.status >= http.StatusBadRequest {
		// A token that was revoked gets its 401 whatever else is wrong.
		_, err = s.Authority.Current(r.Context(), in.Auth)
	}
	switch {
	case err != nil:
		return err
	case answer.body == nil:
		return c.NoContent(http.StatusAccepted)
	default:
		defer s.buffers.put(answer.body)
		memory.Of(r.Context()).Sending(answer.held())
		header := c.Response().Header()
		if header.Set("Content-Type", "application/json"); answer.rest == nil {
			header.Set("Content-Length", strconv.Itoa(len(answer.body)))
		}
		c.Response().WriteHeader(cmp.Or(answer.status, http.StatusOK))
		return answer.write(c.Response(), "")
	}
}

func badRequest(m *message, code int, text string) reply {
	e := &rpcError{Code: code, Message: text}
	if m != nil {
		e.id = m.ID
	}
	return errorReply(http.StatusBadRequest, e)
}

func (s *Server) post(c echo.Context, from sender) (reply, error) {
	ctx, header := c.Request().Context(), c.Request().Header
	if contentType := header.Get("Content-Type"); contentType != "application/json" && contentType != "" {
		if media, _, _ := mime.ParseMediaType(contentType); media != "application/json" {
			return errorReply(http.StatusUnsupportedMediaType, &rpcError{Code: mcp.INVALID_REQUEST, Message: "send the header Content-Type: application/json"}), nil
		}
	}
	body, err := middleware.ReadBody(c)
	if err != nil {
		return reply{}, err
	}
	if isBatch(body) {
		return s.postBatch(ctx, from, header, body)
	}
	m, e := parse(body)
	if e != nil {
		return errorReply(http.StatusBadRequest, e), nil
	}
	if e := checkHeaders(header, m); e != nil {
		return errorReply(http.StatusBadRequest, e), nil
	}

	switch {
	case header.Get(mcp.HeaderProtocolVersion) == statelessVersion:
	case m.Method == mcp.MethodInitialize:
		from.auth.Session = ""
	case from.auth.Session == "":
		return badRequest(m, mcp.INVALID_REQUEST, "the Mcp-Session-Id header is missing: send initialize first, and then the id that it returns"), nil
	default:
		if err := s.joinSession(ctx, &from); err != nil {
			return reply{}, err
		}
	}
	answer, err := s.handleCancellable(ctx, from, m)
	if err != nil || answer.opened == nil {
		return answer, err
	}
	id, err := s.Sessions.Open(ctx, *answer.opened)
	if err != nil {
		return reply{}, err
	}
	c.Response().Header().Set(mcp.HeaderSessionID, id)
	return answer, nil
}

// joinSession tells the sender what its initialize said.
func (s *Server) joinSession(ctx context.Context, from *sender) error {
	p, err := s.Authority.Provisional(ctx, from.auth)
	if err != nil {
		// The caches may have missed that the token, and not only its session, ended.
		p, err = s.Authority.Current(ctx, from.auth)
	}
	from.client = implementation{Name: p.Session.ClientName, Version: p.Session.ClientVersion}
	from.protocol = p.Session.Protocol
	return err
}

func (s *Server) postBatch(ctx context.Context, from sender, header http.Header, body []byte) (reply, error) {
	if err := s.joinSession(ctx, &from); err != nil {
		return reply{}, err
	}
	protocol := from.protocol
	if declared := header.Get(mcp.HeaderProtocolVersion); declared != "" && declared != protocol {
		protocol = ""
	}
	items, e := splitBatch(body, protocol)
	if e != nil {
		return errorReply(http.StatusBadRequest, e), nil
	}
	// The request itself has paid for one.
	if err := s.Limiter.Take(ctx, from.credential, int64(len(items)-1)); err != nil {
		return reply{}, err
	}
	return s.handleBatch(ctx, from, items)
}

// checkHeaders makes sure that a proxy which routes by the headers of
// 2026-07-28 sees the same request as the gateway.
func checkHeaders(header http.Header, m *message) *rpcError {
	declared, inBody := header.Get(mcp.HeaderProtocolVersion), m.Params.Meta.Version
	mismatch := func(text string) *rpcError { return &rpcError{id: m.ID, Code: mcp.HEADER_MISMATCH, Message: text} }
	switch {
	case declared != "" && !slices.Contains(Versions(), declared):
		return unsupportedVersion(m, declared)
	case !m.isRequest(), declared != statelessVersion && !mcp.IsModernProtocol(inBody):
		return nil
	case inBody == "":
		return &rpcError{id: m.ID, Code: mcp.INVALID_PARAMS, Message: "_meta needs " + mcp.MetaKeyProtocolVersion}
	case declared != inBody:
		return mismatch(fmt.Sprintf("the %s header must name the version in _meta, %.40q", mcp.HeaderProtocolVersion, inBody))
	}
	name := func() (string, bool) {
		if m.Method == mcp.MethodToolsCall {
			return m.Params.Name, true
		}
		return mcp.ExtractHeaderName(m.Method, m.rawParams())
	}
	if err := mcp.ValidateStandardHeadersFunc(header.Get, declared, m.Method, name); err != nil {
		return mismatch(fmt.Sprintf("%.400s", err))
	}
	return nil
}
