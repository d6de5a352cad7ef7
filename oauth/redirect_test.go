package oauth

import (
	"strings"
	"testing"
)

func TestDocumentHost(t *testing.T) {
	equal(t, "host", documentHost("https://App.example:8443/client.json"), "app.example:8443")
	for _, id := range []string{
		"", "0123abcd", "http://app.example/c", "https://app.example", "https://app.example/", "https:///c", "https://u@app.example/c",
		"https://app.example/c#f", "https://app.example/a/../c", "https://app.example/%2e%2e/c", "https://äpp.example/c", "https://%C3%A4pp.example/c",
	} {
		equal(t, id, documentHost(id), "")
	}
}

func TestAcceptableRedirect(t *testing.T) {
	for want, addresses := range map[bool][]string{
		true: {callback, callback + "?a=b", "http://localhost/", "http://127.0.0.1:1/x", "http://[::1]:1", "cursor://a/b"},
		false: {
			"", "/callback", "//app.example/", "https:app.example", "https:///x", "http://app.example/", "http://localhost.app.example/",
			"http://localhost@app.example/", `https://app.example\@other.example/`, callback + "#", callback + " x", "https://äpp.example/",
			"JavaScript:alert(1)", "data:text/html,x", "vscode://a/b", callback + strings.Repeat("x", maxURL),
		},
	} {
		for _, address := range addresses {
			equal(t, address, acceptableRedirect(address, []string{"cursor", "javascript", "data", "http"}), want)
		}
	}
}
