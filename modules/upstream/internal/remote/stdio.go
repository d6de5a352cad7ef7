package remote

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"sync"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/child"
)

const (
	maxQueued  = 1024
	maxIDBytes = 1 << 10
)

var errQueueFull = errors.New("the server does not read its stdin")

// A stdioLink carries messages over the pipes of one process. The library's
// transport won't do: its writes outlast their context, it reads lines of any
// length, and its errors don't tell whether a request was sent.
type stdioLink struct {
	process *child.Process
	hidden  Secrets
	log     *slog.Logger

	// queue keeps messages in order, and their senders from waiting on the pipe.
	queue chan *outgoing

	// abandoned has a value once a request was given up without an answer.
	abandoned chan struct{}

	// written counts the bytes put into stdin. Read it after writerDone has closed.
	written    int64
	writerDone chan struct{}

	mu      sync.Mutex
	waiting map[string]*outgoing
}

// An outgoing message is guarded by its link's lock.
type outgoing struct {
	// line is nil once the writer has taken it, or the sender has taken it back.
	line []byte

	// end is how many bytes of stdin the server must read to have all its JSON. It
	// is 0 until the writer takes it. The newline doesn't count, as not every server waits for it.
	end int64

	isCall bool
	meter  *meter

	// answer gets nil for one that is oversized.
	answer chan *transport.JSONRPCResponse
}

func startLink(args, env []string, secrets Secrets, stderr *child.Stderr, log *slog.Logger) (l *stdioLink, err error) {
	l = &stdioLink{
		hidden: secrets, log: log, waiting: map[string]*outgoing{},
		queue: make(chan *outgoing, maxQueued), abandoned: make(chan struct{}, 1), writerDone: make(chan struct{}),
	}
	if l.process, err = child.Start(args, env, l.read, stderr.Copy); err != nil {
		return nil, err
	}
	go l.write()
	return l, nil
}

// write finishes a line whose sender has given up, as half of one would spoil the next.
func (l *stdioLink) write() {
	defer close(l.writerDone)
	for {
		select {
		case <-l.process.Ending():
			return
		case m := <-l.queue:
			l.mu.Lock()
			line := m.line
			m.line, m.end = nil, l.written+int64(len(line)-len("\n"))
			l.mu.Unlock()
			n, err := l.process.Write(line)
			if l.written += int64(n); err != nil {
				return
			}
		}
	}
}

func (l *stdioLink) request(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, int, *Failure) {
	line, err := json.Marshal(request)
	if err != nil || ctx.Err() != nil {
		return nil, 0, explain(ctx, err, 0)
	}
	m := &outgoing{
		line: append(line, '\n'), isCall: request.Method == string(mcp.MethodToolsCall), meter: meterOf(ctx),
		answer: make(chan *transport.JSONRPCResponse, 1),
	}
	l.mu.Lock()
	l.waiting[request.ID.String()] = m
	l.mu.Unlock()

	for queue, done := l.queue, false; !done; {
		select {
		case queue <- m:
			queue = nil
		case response := <-m.answer:
			return answered(response)
		case <-l.process.Ended():
			done = true
		case <-ctx.Done():
			done = true
		}
	}

	l.mu.Lock()
	delete(l.waiting, request.ID.String())
	m.line = nil
	end := m.end
	l.mu.Unlock()
	select {
	case response := <-m.answer:
		return answered(response)
	default:
		return nil, 0, l.unanswered(ctx, end)
	}
}

func answered(response *transport.JSONRPCResponse) (*transport.JSONRPCResponse, int, *Failure) {
	if response == nil {
		return nil, 0, &Failure{Reason: answerTooLarge, MayHaveActed: true}
	}
	return response, 0, nil
}

// unanswered explains a request whose context or process has ended. end is that of outgoing.
func (l *stdioLink) unanswered(ctx context.Context, end int64) *Failure {
	if isClosed(l.process.Ended()) {
		<-l.writerDone
		return &Failure{Reason: "ended (" + l.process.Status() + ")", MayHaveActed: end > 0 && end <= l.written-l.process.Unread()}
	}
	select {
	case l.abandoned <- struct{}{}:
	default:
	}
	failure := explain(ctx, ctx.Err(), 0)
	failure.MayHaveActed = end > 0 // what is in the pipe may yet be read
	return failure
}

// isCalling says that somebody waits for a tool's answer.
func (l *stdioLink) isCalling() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range l.waiting {
		if m.isCall {
			return true
		}
	}
	return false
}

// post queues a message that has no answer.
func (l *stdioLink) post(message any) error {
	line, err := json.Marshal(message)
	if err != nil {
		return err
	}
	select {
	case l.queue <- &outgoing{line: append(line, '\n')}:
		return nil
	default:
		return errQueueFull
	}
}

// An incoming message is a request, a notification or a response.
type incoming struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Result  json.RawMessage `json:"result"`
	Error   json.RawMessage `json:"error"`
}

func (l *stdioLink) read(stdout io.Reader) {
	// Such a line may be a broken answer, so its text stays out of the log.
	warn := sync.OnceFunc(func() { l.log.Warn("an upstream server writes lines to stdout that are not MCP; they are skipped") })
	for lines := bufio.NewReaderSize(stdout, 64<<10); ; {
		line, oversized, err := readLine(lines)
		var m incoming
		switch {
		case len(line) <= len("\r\n"):
		case json.Unmarshal(line, &m) != nil || m.JSONRPC != mcp.JSONRPC_VERSION || len(m.ID) > maxIDBytes:
			warn()
		case m.ID == nil: // no notification is relayed
		case m.Method != "":
			l.reply(m)
		default:
			l.deliver(m, oversized)
		}
		if err != nil {
			return
		}
	}
}

// reply answers a ping, and refuses the rest, as the gateway declares no capability.
func (l *stdioLink) reply(request incoming) {
	reply := struct {
		JSONRPC string                   `json:"jsonrpc"`
		ID      json.RawMessage          `json:"id"`
		Result  *struct{}                `json:"result,omitempty"`
		Error   *mcp.JSONRPCErrorDetails `json:"error,omitempty"`
	}{JSONRPC: mcp.JSONRPC_VERSION, ID: request.ID}
	if request.Method == string(mcp.MethodPing) {
		reply.Result = &struct{}{}
	} else {
		reply.Error = &mcp.JSONRPCErrorDetails{Code: mcp.METHOD_NOT_FOUND, Message: "the gateway does not relay this request"}
	}
	_ = l.post(reply) // a server that doesn't read misses nothing
}

func (l *stdioLink) deliver(m incoming, oversized bool) {
	response := &transport.JSONRPCResponse{JSONRPC: m.JSONRPC, Result: m.Result}
	if json.Unmarshal(m.ID, &response.ID) != nil {
		return
	}
	if m.Error != nil && json.Unmarshal(m.Error, &response.Error) != nil {
		response.Result, response.Error = nil, nil // which the session calls not MCP
	}
	id := response.ID.String()
	if oversized {
		response = nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if request := l.waiting[id]; request != nil {
		if delete(l.waiting, id); response != nil {
			response.Result = request.meter.keep(response.Result)
		}
		request.answer <- response
	}
}

func (*stdioLink) outlivesRequest(bool) bool { return true }

func (l *stdioLink) secrets() Secrets { return l.hidden }

// SendRequest implements transport.Interface, for the library's handshake.
func (l *stdioLink) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	response, _, failure := l.request(ctx, request)
	if failure != nil {
		return nil, failure
	}
	return response, nil
}

// SendNotification doesn't wait, so a cancellation reaches a server that reads late.
func (l *stdioLink) SendNotification(_ context.Context, notification mcp.JSONRPCNotification) error {
	return l.post(notification)
}

// Start has nothing to do, as the process runs already.
func (*stdioLink) Start(context.Context) error { return nil }

// SetNotificationHandler keeps no handler, as no notification is relayed.
func (*stdioLink) SetNotificationHandler(func(mcp.JSONRPCNotification)) {}

// GetSessionId is empty, as the process is the session.
func (*stdioLink) GetSessionId() string { return "" } //nolint:revive // the library's spelling

// Close ends the process.
func (l *stdioLink) Close() error {
	l.process.Stop()
	return nil
}
