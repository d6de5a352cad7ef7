package e2e

import (
	"debug/elf"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// checkStaticBinary runs a release's binary in a root folder with no library, from
// where it must find a server by name.
func checkStaticBinary(t *testing.T, binary string, srv *server, token string) {
	file, err := elf.Open(binary)
	must(t, err)
	defer func() { _ = file.Close() }()
	if file.Section(".interp") != nil || file.Section(".dynamic") != nil {
		t.Error("the binary is linked dynamically")
	}

	// resolv.conf can't name a port, so each run has a loopback address of its own.
	nameServer := fmt.Sprintf("127.53.%d.%d", rand.N(256), 1+rand.N(254))
	root := filepath.Dir(binary)
	must(t, os.Mkdir(filepath.Join(root, "etc"), 0o750))
	for name, text := range map[string]string{
		"hosts":       "127.0.0.1 localhost in-hosts.test\n",
		"resolv.conf": "nameserver " + nameServer + "\n",
		// As on a desktop. Go would leave these to glibc, if it could.
		"nsswitch.conf": "hosts: files myhostname resolve dns\npasswd: files systemd\n",
	} {
		must(t, os.WriteFile(filepath.Join(root, "etc", name), []byte(text), 0o600))
	}
	run := func(t *testing.T, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "/gatehouse", args...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{"GATEHOUSE_TOKEN=" + token}, &syscall.SysProcAttr{Chroot: root}
		if os.Geteuid() != 0 {
			cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
			cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
			cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
		}
		out, err := cmd.CombinedOutput()
		if errors.Is(err, os.ErrPermission) && os.Geteuid() != 0 {
			t.Skip("changing the root folder takes root, or user namespaces")
		} else if err != nil {
			t.Fatalf("gatehouse %q: %v\n%s", args, err, out)
		}
		return string(out)
	}
	callAt := func(t *testing.T, host string) {
		parse(t, run(t, "call", "party__list", "--url", strings.Replace(srv.url, "127.0.0.1", host, 1))).want("status", "ok")
	}

	t.Run("a store", func(t *testing.T) {
		run(t, "user", "add", "clerk", "--groups", "base.user")
		wantWords(t, run(t, "user", "list"), "clerk")
	})
	t.Run("hosts", func(t *testing.T) {
		callAt(t, "localhost")
		callAt(t, "in-hosts.test")
	})
	t.Run("DNS", func(t *testing.T) {
		serveName(t, nameServer, "in-dns.test.")
		callAt(t, "in-dns.test")
	})
}

// serveName is a name server by which one name is 127.0.0.1.
func serveName(t *testing.T, address, name string) {
	var config net.ListenConfig
	conn, err := config.ListenPacket(t.Context(), "udp", address+":53")
	if errors.Is(err, os.ErrPermission) && os.Geteuid() != 0 {
		t.Skip("listening on port 53 takes root")
	}
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		for packet := make([]byte, 1500); ; {
			n, from, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			var m dnsmessage.Message
			if m.Unpack(packet[:n]) != nil || len(m.Questions) != 1 {
				continue
			}
			m.Response, m.Authoritative, m.Additionals = true, true, nil
			if q := m.Questions[0]; q.Name.String() != name {
				m.RCode = dnsmessage.RCodeNameError
			} else if q.Type == dnsmessage.TypeA {
				m.Answers = []dnsmessage.Resource{{
					Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
				}}
			}
			if answer, err := m.Pack(); err == nil {
				_, _ = conn.WriteTo(answer, from) // the client asks again
			}
		}
	}()
}
