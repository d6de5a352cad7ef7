package storetest

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

//go:embed supervisor.sh
var supervisorScript string

// A Cluster is a Postgres server of one test's own, on loopback.
type Cluster struct {
	// URL names its database "postgres", as a superuser. It survives a restart.
	URL string

	t          testing.TB
	port       int
	supervisor *exec.Cmd
	commands   io.WriteCloser
	replies    *bufio.Reader
}

// NewCluster starts a cluster, which is removed when the test ends.
func NewCluster(t testing.TB) *Cluster {
	t.Helper()
	c, err := startCluster()
	if err != nil {
		t.Fatal(err)
	}
	c.t = t
	t.Cleanup(func() {
		if err := c.remove(); err != nil {
			t.Errorf("remove the test cluster: %v", err)
		}
	})
	return c
}

// Stop ends every connection, and returns once the server is down.
func (c *Cluster) Stop() {
	c.t.Helper()
	if err := c.send("stop"); err != nil {
		c.t.Fatal(err)
	}
}

// Start returns once a stopped server accepts connections again.
func (c *Cluster) Start() {
	c.t.Helper()
	if err := c.send("start"); err != nil {
		c.t.Fatal(err)
	}
}

func startCluster() (*Cluster, error) {
	supervisor, err := supervisorCommand()
	if err != nil {
		return nil, err
	}
	commands, commandsErr := supervisor.StdinPipe()
	replies, repliesErr := supervisor.StdoutPipe()
	if err := errors.Join(commandsErr, repliesErr, supervisor.Start()); err != nil {
		return nil, fmt.Errorf("start a test cluster: %w", err)
	}
	c := &Cluster{supervisor: supervisor, commands: commands, replies: bufio.NewReader(replies)}
	if err := c.send("init"); err != nil {
		return nil, errors.Join(err, c.remove())
	}
	for range 5 {
		// Below the ephemeral range, so no client takes it while the server is stopped.
		c.port = 20000 + rand.IntN(12000)
		if err = c.send("start"); err == nil {
			c.URL = fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres", c.port)
			return c, nil
		}
	}
	return nil, errors.Join(err, c.remove())
}

func (c *Cluster) send(action string) error {
	if _, err := fmt.Fprintln(c.commands, action, c.port); err != nil {
		return fmt.Errorf("%s the test cluster: %w", action, err)
	}
	if reply, err := c.replies.ReadString(0); reply != "ok\x00" {
		return errors.Join(fmt.Errorf("%s the test cluster: %s", action, strings.TrimSuffix(reply, "\x00")), err)
	}
	return nil
}

func (c *Cluster) remove() error {
	return errors.Join(c.commands.Close(), c.supervisor.Wait())
}

func supervisorCommand() (*exec.Cmd, error) {
	programs, err := findPrograms()
	if err != nil {
		return nil, err
	}
	supervisor := exec.Command("/bin/sh", "-c", supervisorScript)
	supervisor.Dir = "/"
	supervisor.Env = []string{"PATH=" + programs + ":" + os.Getenv("PATH"), "LC_ALL=C"}
	// In its own session, it outlives a signal to the test's process group.
	supervisor.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return nil, fmt.Errorf("find a user for Postgres, which won't run as root: %w", err)
		}
		uid, uidErr := strconv.Atoi(nobody.Uid)
		gid, gidErr := strconv.Atoi(nobody.Gid)
		if err := errors.Join(uidErr, gidErr); err != nil {
			return nil, err
		}
		supervisor.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	return supervisor, nil
}

// findPrograms returns the folder of the server's programs, which Debian keeps
// off PATH.
func findPrograms() (string, error) {
	folders := filepath.SplitList(os.Getenv("PATH"))
	if out, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		folders = append(folders, strings.TrimSpace(string(out)))
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin") // the pattern is valid
	slices.Reverse(debian)
	for _, folder := range slices.Concat(folders, debian) {
		// Client packages bring initdb, but not the server.
		if server, err := filepath.EvalSymlinks(filepath.Join(folder, "postgres")); err == nil && filepath.IsAbs(folder) {
			return filepath.Dir(server), nil
		}
	}
	return "", errors.New("these tests need the Postgres server: run `make test`, which installs it or says how")
}
