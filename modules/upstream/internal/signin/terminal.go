package signin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// terminalWait is how long a command waits for its operator.
const terminalWait = 5 * time.Minute

// InTerminal signs in whoever runs a command. Their browser comes back to a port
// of this machine (RFC 8252), or else they paste the address that it ended at.
func (c *Client) InTerminal(ctx context.Context, challenge string, in io.Reader, out io.Writer) (Grant, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return Grant{}, err
	}
	defer func() { _ = listener.Close() }() // Serve may have closed it
	link, attempt, err := c.Begin(ctx, challenge, "http://"+listener.Addr().String()+"/callback", Registration{})
	if err != nil {
		return Grant{}, err
	}
	answers := make(chan url.Values, 1)
	offer := func(answer url.Values) bool {
		if answer.Get("state") != attempt.State {
			return false
		}
		select {
		case answers <- answer:
		default: // the first one counts
		}
		return true
	}
	server := &http.Server{ReadHeaderTimeout: requestTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !offer(r.URL.Query()) {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintln(w, "Gatehouse has the answer. Go back to your terminal.")
	})}
	go func() { _ = server.Serve(listener) }() // it ends with an error
	defer func() {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = server.Shutdown(closing) // a browser may hold a connection that it never uses
	}()

	fmt.Fprintf(out, "To list the server's tools, sign in on this link. The sign-in serves only this command.\n\n    %s\n\n"+
		"If your browser is on another machine, it ends at an address that doesn't load. Paste that here.\n", link)
	go func() {
		for lines := bufio.NewScanner(in); lines.Scan(); {
			if pasted, err := url.Parse(strings.TrimSpace(lines.Text())); err == nil && offer(pasted.Query()) {
				return
			}
			fmt.Fprintln(out, "That is not the address. It starts with", attempt.RedirectURL)
		}
	}()
	select {
	case answer := <-answers:
		return c.Finish(ctx, attempt, answer)
	case <-time.After(terminalWait):
		return Grant{}, errors.New("nobody signed in within five minutes")
	case <-ctx.Done():
		return Grant{}, ctx.Err()
	}
}
