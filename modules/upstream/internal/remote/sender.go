package remote

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
)

const maxRedirects = 3

// An exchange is what HTTP saw of a request. The library's errors don't tell.
type exchange struct {
	// isCall is for a tools/call, which is sent once, and so follows no redirect.
	isCall    bool
	connected atomic.Bool

	// A stream may be resumed by a second request.
	first, last atomic.Pointer[reply]
}

// A reply is the head of an HTTP answer. It is zero if none came.
type reply struct {
	status    int
	challenge string

	// target is where a redirect leads, fit for a message.
	target string
}

func (r reply) explain(ctx context.Context, err error) *Failure {
	f := explain(ctx, err, r.status)
	if f.Challenge = r.challenge; r.status/100 == 3 && r.target != "" {
		f.Reason = "answered with a redirect to " + r.target + ", which is not followed"
	}
	return f
}

func replyOf(seen *atomic.Pointer[reply]) reply {
	if r := seen.Load(); r != nil {
		return *r
	}
	return reply{}
}

type exchangeKey struct{}

func watch(ctx context.Context, isCall bool) (context.Context, *exchange) {
	e := &exchange{isCall: isCall}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { e.connected.Store(true) }})
	return context.WithValue(ctx, exchangeKey{}, e), e
}

// A sender carries the requests of one session. It fills in the exchange, and bounds the answer.
type sender struct {
	endpoint *Endpoint

	// moved is where a redirect has led. The listing before each call finds it, so the call goes straight there.
	moved atomic.Pointer[url.URL]
}

func (s *sender) RoundTrip(r *http.Request) (*http.Response, error) {
	e, _ := r.Context().Value(exchangeKey{}).(*exchange)
	r = r.Clone(r.Context())
	if in := s.endpoint.signIn.Load(); in != nil {
		r.Header.Set("Authorization", "Bearer "+in.token)
	}
	if moved := s.moved.Load(); moved != nil {
		r.URL = moved
	}
	response, err := s.endpoint.pool.RoundTrip(r)
	for hops := 0; err == nil && e != nil && !e.isCall && hops < maxRedirects; hops++ {
		again := redirected(r, response)
		if again == nil {
			break
		}
		_ = response.Body.Close()
		r = again
		if response, err = s.endpoint.pool.RoundTrip(r); err == nil && response.StatusCode/100 == 2 {
			s.moved.Store(r.URL)
		}
	}
	if err != nil {
		return nil, err
	}
	if e != nil {
		head := &reply{status: response.StatusCode, challenge: strings.Join(response.Header.Values("WWW-Authenticate"), ", ")}
		// The target of a call could quote its arguments, and a reason is logged.
		if to, err := response.Location(); err == nil && !e.isCall {
			head.target = fmt.Sprintf("%.200s", s.endpoint.allSecrets().Redact((&url.URL{Scheme: to.Scheme, Host: to.Host, Path: to.Path}).String()))
		}
		e.first.CompareAndSwap(nil, head)
		e.last.Store(head)
	}
	response.Body = meteredBody{http.MaxBytesReader(nil, response.Body, MaxAnswerBytes), r.Context(), meterOf(r.Context())}
	return response, nil
}

// redirected is nil unless the answer asks for the same request on the same origin,
// which already has the headers' secrets.
func redirected(r *http.Request, response *http.Response) *http.Request {
	to, err := response.Location()
	if err != nil || response.StatusCode != http.StatusTemporaryRedirect && response.StatusCode != http.StatusPermanentRedirect ||
		to.Scheme != r.URL.Scheme || !strings.EqualFold(to.Host, r.URL.Host) || r.GetBody == nil {
		return nil
	}
	again := r.Clone(r.Context())
	if again.Body, err = r.GetBody(); err != nil {
		return nil
	}
	again.URL = to
	return again
}
