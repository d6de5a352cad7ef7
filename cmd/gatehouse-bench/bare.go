package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/gatehouse/gatehouse/gateway/tool/jsonstring"
)

// With these in its environment, the benchmark's binary is the bare server. It is a
// process of its own, so that its CPU time and memory are apart from the load's.
const (
	bareAddrEnv     = "BARE_ADDR"
	barePostgresEnv = "BARE_POSTGRES"
	bareLogEnv      = "BARE_LOG"
)

// barePoolSize is Gatehouse's.
const barePoolSize = 16

func (b *bench) addBare(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	addr, err := freeAddress()
	if err != nil {
		return err
	}
	env := []string{bareAddrEnv + "=" + addr.String(), barePostgresEnv + "=" + b.postgres, bareLogEnv + "=" + filepath.Join(b.scratch, "bare.wal")}
	server, err := b.start(ctx, bareTarget, addr.String(), env, self)
	b.targets = append(b.targets, &target{name: bareTarget, server: server})
	return err
}

// becomeBareIfAsked returns only if this process is not the bare server.
func becomeBareIfAsked() {
	if addr := os.Getenv(bareAddrEnv); addr != "" {
		fmt.Fprintln(os.Stderr, serveBare(addr, os.Getenv(barePostgresEnv), os.Getenv(bareLogEnv)))
		os.Exit(1)
	}
}

// A bareServer is the ceiling: the least that a Go server does if it has each
// request on disk before it runs it, and answers as Gatehouse does. It checks nothing.
type bareServer struct {
	pool *pgxpool.Pool
	log  *bareLog

	buffers sync.Pool // of *bareBuffers
}

type bareBuffers struct{ result, answer []byte }

func serveBare(addr, postgres, logPath string) error {
	cfg, err := pgxpool.ParseConfig(postgres)
	if err != nil {
		return err
	}
	cfg.MaxConns = barePoolSize
	var s bareServer
	s.buffers.New = func() any { return new(bareBuffers) }
	if s.pool, err = pgxpool.NewWithConfig(context.Background(), cfg); err != nil {
		return err
	}
	if s.log, err = openBareLog(logPath); err != nil {
		return err
	}
	server := http.Server{Addr: addr, Handler: &s, ReadHeaderTimeout: 10 * time.Second}
	return server.ListenAndServe()
}

func (s *bareServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	buffers := s.buffers.Get().(*bareBuffers)
	defer s.buffers.Put(buffers)
	answer, err := s.answer(r, buffers)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
	_, _ = w.Write(answer) // the client reports what it misses
}

// answer is empty for the messages that open a session.
func (s *bareServer) answer(r *http.Request, buffers *bareBuffers) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	var m struct {
		ID     jsontext.Value `json:"id"`
		Method string         `json:"method"`
		Params struct {
			Arguments struct {
				SQL string `json:"sql"`
			} `json:"arguments"`
		} `json:"params"`
	}
	if err := json.Unmarshal(body, &m); err != nil || m.Method != "tools/call" {
		return nil, err
	}
	if err := s.log.commit(body); err != nil {
		return nil, err
	}
	if buffers.result, err = s.appendRows(r.Context(), buffers.result[:0], m.Params.Arguments.SQL); err != nil {
		return nil, err
	}
	b := append(append(buffers.answer[:0], `{"jsonrpc":"2.0","id":`...), m.ID...)
	b = jsonstring.Append(append(b, `,"result":{"content":[{"type":"text","text":`...), buffers.result)
	buffers.answer = append(append(append(b, `}],"structuredContent":`...), buffers.result...), `}}`...)
	return buffers.answer, nil
}

// appendRows takes one round trip, and makes no Go values of the rows. It knows
// only what pgbench's accounts hold: integers and text, with no NULL.
func (s *bareServer) appendRows(ctx context.Context, b []byte, sql string) ([]byte, error) {
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	rows := conn.Conn().PgConn().ExecParams(context.WithoutCancel(ctx), sql, nil, nil, nil, nil)
	b = append(b, `{"rows":[`...)
	for n := 0; rows.NextRow(); n++ {
		if n > 0 {
			b = append(b, ',')
		}
		before := byte('{')
		for i, column := range rows.FieldDescriptions() {
			b, before = append(append(append(b, before, '"'), column.Name...), '"', ':'), ','
			if column.DataTypeOID == pgtype.Int4OID {
				b = append(b, rows.Values()[i]...)
			} else {
				b = jsonstring.Append(b, rows.Values()[i])
			}
		}
		b = append(b, '}')
	}
	_, err = rows.Close()
	return append(b, `]}`...), err
}
