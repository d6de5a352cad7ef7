package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"
)

const (
	protocol    = "2025-06-18"
	callTimeout = 30 * time.Second
)

// A session is one MCP session on one kept-alive connection. It writes requests
// itself, as http.Client would take much of the CPU that the server needs.
type session struct {
	target *target
	conn   net.Conn
	reader *bufio.Reader

	headers, body, request []byte
	answer                 bytes.Buffer
	id                     int64
}

func openSession(ctx context.Context, t *target) (*session, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", t.server.addr)
	if err != nil {
		return nil, err
	}
	s := &session{target: t, conn: conn, reader: bufio.NewReaderSize(conn, 64<<10)}
	s.headers = []byte("POST /mcp HTTP/1.1\r\n")
	s.setHeader("Host", t.server.addr)
	s.setHeader("Content-Type", "application/json")
	s.setHeader("Accept", "application/json, text/event-stream")
	if t.token != "" {
		s.setHeader("Authorization", "Bearer "+t.token)
	}
	header, err := s.post([]byte(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + protocol +
		`","capabilities":{},"clientInfo":{"name":"gatehouse-bench","version":"1"}}}`))
	if err == nil {
		s.setHeader("MCP-Protocol-Version", protocol)
		if id := header.Get("Mcp-Session-Id"); id != "" {
			s.setHeader("Mcp-Session-Id", id)
		}
		_, err = s.post([]byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	}
	if err != nil {
		s.close()
		return nil, fmt.Errorf("open a session: %w", err)
	}
	return s, nil
}

func (s *session) close() { _ = s.conn.Close() }

func (s *session) setHeader(name, value string) {
	s.headers = append(s.headers, name+": "+value+"\r\n"...)
}

// call returns an answer that is valid until the next call.
func (s *session) call(w workload, key int) ([]byte, error) {
	s.id++
	s.body = strconv.AppendInt(append(s.body[:0], `{"jsonrpc":"2.0","id":`...), s.id, 10)
	s.body = append(w.appendRequest(s.body, s.target, key), '}')
	if _, err := s.post(s.body); err != nil {
		return nil, err
	}
	if w.kind != listTools {
		s.target.toolCalls.Add(1)
	}
	answer := s.answer.Bytes()
	s.body = w.appendProof(s.body[:0], s.target, key)
	if !bytes.Contains(answer, s.body) {
		return nil, fmt.Errorf("an answer lacks %s: %.500s", s.body, answer)
	}
	return answer, nil
}

func (s *session) post(body []byte) (http.Header, error) {
	s.request = append(append(s.request[:0], s.headers...), "Content-Length: "...)
	s.request = strconv.AppendInt(s.request, int64(len(body)), 10)
	s.request = append(append(s.request, "\r\n\r\n"...), body...)
	if err := s.conn.SetDeadline(time.Now().Add(callTimeout)); err != nil {
		return nil, err
	}
	if _, err := s.conn.Write(s.request); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(s.reader, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	s.answer.Reset()
	if _, err := s.answer.ReadFrom(response.Body); err != nil {
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("HTTP %s: %.500s", response.Status, s.answer.Bytes())
	}
	return response.Header, nil
}
