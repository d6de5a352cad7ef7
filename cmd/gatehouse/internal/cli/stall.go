package cli

import (
	"net"
	"slices"
	"time"
)

// A client must take each piece of an answer within stallTime. So a long
// download goes on, and a client that stops reading holds no answer in memory.
const (
	stallTime  = 30 * time.Second
	stallPiece = 256 << 10
)

// A stallListener is a TCP listener whose connections keep to stallTime.
type stallListener struct{ net.Listener }

func (l stallListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return stallConn{conn.(*net.TCPConn)}, nil
}

// stallConn keeps CloseWrite, with which net/http gets a refusal to a client
// that is still sending.
type stallConn struct{ *net.TCPConn }

func (c stallConn) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, stallPiece) {
		if err := c.SetWriteDeadline(time.Now().Add(stallTime)); err != nil {
			return written, err
		}
		n, err := c.TCPConn.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
