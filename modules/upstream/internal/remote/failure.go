package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
)

const (
	// MaxAnswerBytes bounds the body of each HTTP answer.
	MaxAnswerBytes = 4 << 20

	notMCP = "broke off, or sent an answer that is not MCP"
)

var answerTooLarge = fmt.Sprintf("sent an answer of more than %d MiB", MaxAnswerBytes>>20)

// A Failure is a request without a result.
type Failure struct {
	// Reason follows "the server". It is in the gateway's own words, so it may be logged.
	Reason string

	// Said is the server's own text, which is only for the caller.
	Said string

	// MayHaveActed is false only where the request is known not to have run.
	MayHaveActed bool

	// Final says that sending the same request later would not help.
	Final bool

	// Status is that of HTTP, if there was one. Challenge is the WWW-Authenticate header of a 401.
	Status    int
	Challenge string
}

func (f *Failure) Error() string { return f.Reason }

// explain never quotes err, which may hold the URL or the server's text.
func explain(ctx context.Context, err error, status int) *Failure {
	f := &Failure{Reason: notMCP, Final: status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge, Status: status}
	network, _ := errors.AsType[*net.OpError](err)
	_, oversized := errors.AsType[*http.MaxBytesError](err)
	_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		f.Reason = "did not answer in time"
	case ctx.Err() != nil:
		f.Reason = "had not answered when the call was cancelled"
	case oversized:
		f.Reason = answerTooLarge
	case distrusted:
		f.Reason = "has a TLS certificate that is not trusted"
	case network != nil && network.Op == "dial":
		f.Reason = "can't be reached"
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		f.Reason = fmt.Sprintf("refused the gateway's credentials with HTTP %d", status)
	case status >= 400:
		f.Reason = fmt.Sprintf("answered with HTTP %d", status)
	case status >= 300:
		f.Reason = "answered with a redirect, which is not followed"
	}
	return f
}

// rejection explains a JSON-RPC error.
func rejection(code int, message string, status int) *Failure {
	invalid := code == mcp.PARSE_ERROR || code == mcp.INVALID_REQUEST || code == mcp.METHOD_NOT_FOUND || code == mcp.INVALID_PARAMS
	return &Failure{
		Reason: fmt.Sprintf("answered with the error %d", code), Said: message, Status: status,
		MayHaveActed: !invalid && !turnedAway(status), Final: invalid || !turnedAway(status),
	}
}

// turnedAway is false for every 5xx, which a proxy may send after passing a
// request on, and for the redirects that may follow a POST that was carried out.
func turnedAway(status int) bool {
	return status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect || status/100 == 4
}
