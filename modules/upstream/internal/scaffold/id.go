package scaffold

import (
	"net"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/gatehouse/gatehouse/modules/internal/toolmanifest"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/manifest"
)

// maxIDLength leaves most of a tool's 64 characters to its own name.
const maxIDLength = 20

var (
	word = regexp.MustCompile(`[a-z][a-z0-9]*`)

	// filler matches the words that tell no server from another.
	filler = regexp.MustCompile(`^(mcp|servers?|api|www|localhost|index|main|cli|dist|build|src|bin|stdio)$`)

	// launcher matches what comes before the server's own name in a command.
	launcher = regexp.MustCompile(`^(npx|npm|pnpm|yarn|bunx?|deno|node|uvx?|pipx|python[0-9.]*|java|go|docker|podman|env|run|exec|dlx|tool)$`)

	// optionWithValue matches the options of launchers that take the next argument.
	optionWithValue = regexp.MustCompile(`^(-[evuw]|--(env|env-file|volume|mount|name|network|user|workdir|cap-drop|directory|from|with|python))$`)

	// versionOrExtension matches the end of "server@1.2", "server:latest", "server==1" and "server.js".
	versionOrExtension = regexp.MustCompile(`([^/])[@:=][^/]*$|\.([cm]?js|ts|py|jar|sh)$`)
)

// ID guesses a valid module id from the server's host or command.
func ID(upstream manifest.Upstream) string {
	names := hostNames(upstream.URL)
	if upstream.Command != nil {
		names = programNames(upstream.Command)
	}
	for _, name := range slices.Backward(names) {
		words := slices.DeleteFunc(word.FindAllString(strings.ToLower(name), -1), filler.MatchString)
		id := strings.Join(words, "_")
		if id = strings.TrimSuffix(id[:min(len(id), maxIDLength)], "_"); id == "" {
			continue
		}
		if toolmanifest.CheckID(id) != nil {
			return id + "_mcp" // it is reserved
		}
		return id
	}
	return "upstream"
}

// hostNames are a host's labels without the public suffix, the most telling last.
func hostNames(address string) []string {
	u, err := url.Parse(address)
	if err != nil || net.ParseIP(u.Hostname()) != nil {
		return nil
	}
	host := strings.ToLower(u.Hostname())
	suffix, _ := publicsuffix.PublicSuffix(host)
	return strings.Split(strings.TrimSuffix(host, "."+suffix), ".")
}

// programNames are the parts of the path, package or image that a command runs, the most telling last.
func programNames(command []string) []string {
	for i := 0; i < len(command); i++ {
		switch argument := command[i]; {
		case optionWithValue.MatchString(argument):
			i++
		case !strings.HasPrefix(argument, "-") && !launcher.MatchString(path.Base(argument)):
			return strings.Split(versionOrExtension.ReplaceAllString(argument, "$1"), "/")
		}
	}
	return nil
}
