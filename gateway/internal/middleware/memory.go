package middleware

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/memory"
)

const (
	// smallBody is part of what every request is counted for.
	smallBody = 4 << 10

	// BodyCopies counts a body's buffer as it doubles, and what is parsed out of it.
	BodyCopies = 4
)

// ClaimMemory has the request and its body count against an owner's memory. Unless there
// is an error, the claim must be closed once the answer is written.
func ClaimMemory(c echo.Context, budget *memory.Budget, owner string) (*memory.Claim, error) {
	r := c.Request()
	ctx, claim, err := budget.Open(r.Context(), owner)
	if err != nil {
		discard(r.Body)
		return nil, err
	}
	if r = r.WithContext(ctx); r.ContentLength < 0 || r.ContentLength > smallBody {
		r.Body = &countedBody{ReadCloser: r.Body, ctx: ctx, claim: claim}
	}
	c.SetRequest(r)
	return claim, nil
}

// Stranger counts a request that has no credential against its address.
func (g *Guard) Stranger(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		claim, err := ClaimMemory(c, g.StrangersMemory, g.Site.ClientAddress(c.Request()))
		if err != nil {
			return err
		}
		defer claim.Close()
		return next(c)
	}
}

// A countedBody counts what has come, as a slow client may never send what it declares.
type countedBody struct {
	io.ReadCloser
	ctx   context.Context
	claim *memory.Claim
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if refusal := b.claim.Reserve(b.ctx, BodyCopies*n); refusal != nil {
		discard(b.ReadCloser)
		return 0, refusal
	}
	return n, err
}

// discard lets a client finish sending, or it would see a broken connection and not the refusal.
func discard(body io.Reader) { _, _ = io.Copy(io.Discard, body) }

// RefusalStatus is the HTTP status of a refusal for memory. It sets Retry-After if that can help.
func RefusalStatus(header http.Header, e *memory.Refusal) int {
	if e.Limit == memory.Request {
		return http.StatusRequestEntityTooLarge
	}
	if SetRetryAfter(header, 2*time.Second); e.Limit == memory.Credential {
		return http.StatusTooManyRequests
	}
	return http.StatusServiceUnavailable
}
