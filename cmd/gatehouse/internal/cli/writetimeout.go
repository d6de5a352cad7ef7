package cli

import (
	"net"
	"slices"
	"time"
)

// A client must take each piece of an answer within writeTimeout. So a long
// download goes on, and a client that stops reading holds no answer in memory.
const (
	writeTimeout = 30 * time.Second
	writePiece   = 256 << 10
)

// A writeTimeoutListener is a TCP listener whose connections keep to writeTimeout.
type writeTimeoutListener struct{ net.Listener }

func (l writeTimeoutListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return writeTimeoutConn{conn.(*net.TCPConn)}, nil
}

// writeTimeoutConn keeps CloseWrite, with which net/http gets a refusal to a client
// that is still sending.
type writeTimeoutConn struct{ *net.TCPConn }

func (c writeTimeoutConn) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, writePiece) {
		if err := c.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
			return written, err
		}
		n, err := c.TCPConn.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
