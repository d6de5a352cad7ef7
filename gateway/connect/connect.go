// Package connect writes the configuration that points an MCP client at the
// gateway. It never holds a token: the client takes that from GATEHOUSE_TOKEN,
// or asks for it.
package connect

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

const (
	serverName    = "gatehouse"
	tokenVariable = "GATEHOUSE_TOKEN"
	storeVariable = "GATEHOUSE_DB"
)

// Options says how the client reaches the gateway.
type Options struct {
	// Stdio has the client start Binary on the store DB. Otherwise it calls URL.
	Stdio bool

	// URL is the address of /mcp.
	URL string

	// Binary and DB are absolute, and DB holds no password.
	Binary, DB string

	// Env has the further variables of a stdio process. None may hold a secret.
	Env map[string]string
}

// A variable is one of a stdio process's environment.
type variable struct {
	name, value string
	secret      bool
}

func (o Options) variables() []variable {
	all := []variable{{name: tokenVariable, secret: true}, {name: storeVariable, value: o.DB}}
	for _, name := range slices.Sorted(maps.Keys(o.Env)) {
		if !slices.ContainsFunc(all, func(v variable) bool { return v.name == name }) {
			all = append(all, variable{name: name, value: o.Env[name]})
		}
	}
	return all
}

// Clients lists the names that Write takes.
func Clients() []string {
	var names []string
	for _, c := range clients() {
		names = append(names, c.name)
	}
	return names
}

// Write writes what a person pastes, and nothing else.
func Write(w io.Writer, client string, o Options) error {
	c, err := find(client)
	if err != nil {
		return err
	}
	format := c.remote
	if o.Stdio {
		format = c.stdio
	}
	if format == nil {
		return errors.New(c.name + " can't start a local program: leave out --stdio")
	}
	_, err = io.WriteString(w, format(o))
	return err
}

// Title is a client's name as its makers write it.
func Title(client string) string {
	c, _ := find(client)
	return c.title
}

// Hint says where the output of Write goes. It is empty if Write would fail.
func Hint(client string, stdio bool) string {
	c, _ := find(client)
	if stdio {
		return c.stdioHint
	}
	return c.remoteHint
}

func find(name string) (client, error) {
	plain := strings.NewReplacer("-", "", "_", "", ".", "", " ", "").Replace
	wanted := plain(strings.ToLower(name))
	for _, c := range clients() {
		if wanted == plain(c.name) || slices.Contains(c.aliases, wanted) {
			return c, nil
		}
	}
	return client{}, fmt.Errorf("unknown client %q: choose one of %s", name, strings.Join(Clients(), ", "))
}
