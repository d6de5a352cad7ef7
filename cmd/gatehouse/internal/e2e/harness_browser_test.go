package e2e

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"
)

// A browser is a headless Chromium with a new profile. A console error or a
// breach of the content security policy fails the test.
type browser struct {
	t   *testing.T
	tab context.Context

	// status is that of the last page loaded.
	status int64
}

func findChromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{cmp.Or(os.Getenv("GATEHOUSE_TEST_CHROMIUM"), "chromium"), "chromium-browser"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("no Chromium: run make test, which installs it, or set GATEHOUSE_TEST_CHROMIUM")
	return ""
}

// newBrowser fetches a page again on Back, as browsers do after a while.
func newBrowser(t *testing.T) *browser {
	t.Helper()
	return newBrowserWithout(t, "RenderDocument,BackForwardCache")
}

func newBrowserWithout(t *testing.T, features string) *browser {
	t.Helper()
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(findChromium(t)), chromedp.StartTimeout(patience), chromedp.WindowSize(1280, 800),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		// Nothing that the browser does leaves this machine.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"),
		// These cost time at the start or on each page, and no test uses the browser's own controls.
		chromedp.Flag("disable-features", "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton,"+
			"PreloadTopChromeWebUI,SpareRendererForSitePerProcess,Translate,OptimizationHints,MediaRouter,"+features),
	}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
		"disable-component-update", "disable-sync", "disable-dev-shm-usage", "no-proxy-server", "hide-scrollbars",
		"disable-extensions", "disable-component-extensions-with-background-pages", "disable-default-apps", "disable-breakpad",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	process, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	tab, closeTab := chromedp.NewContext(process)
	must(t, chromedp.Do(tab))

	messages, read := chromedp.Console(tab), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err != nil {
				return
			}
			if isFault(message) {
				t.Errorf("the browser's console, at %s: %s", message.URL, message.Text)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-read
	})
	return &browser{t: t, tab: tab}
}

// isFault passes over a 4xx answer to anything but a file: Chromium logs each,
// and a refused form is one.
func isFault(m chromedp.ConsoleMessage) bool {
	address, _, _ := strings.Cut(m.URL, "?")
	if m.Source == "network" && strings.Contains(m.Text, "status of 4") && !strings.Contains(filepath.Base(address), ".") {
		return false
	}
	return m.Type == "error" || m.IsException()
}

func act[T any](b *browser, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		page, _ := chromedp.Run(b.tab, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText`))
		b.t.Fatalf("%s: %v, on %.2000s", what, err, page)
	}
	return result
}

// script calls a JavaScript function in the page, and waits for its result.
func script[T any](b *browser, function string, args ...any) T {
	b.t.Helper()
	return act(b, fmt.Sprint("run a script with ", args), evaluate[T](function, args...))
}

func evaluate[T any](function string, args ...any) chromedp.Action[T] {
	return chromedp.Evaluate[T]("("+function+")(..."+encode(append([]any{}, args...))+")", chromedp.EvalAwaitPromise)
}

// load does something that leads to another page.
func (b *browser) load(what string, step chromedp.Action[chromedp.Void]) *browser {
	b.t.Helper()
	act(b, what, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		response, err := chromedp.RunResponse(ctx, step)
		if response != nil {
			b.status = response.Status
		}
		return err
	}))
	return b
}

func (b *browser) open(address string) *browser {
	b.t.Helper()
	return b.load("open "+address, chromedp.Navigate(address))
}

// findVisible is a function that gives the first visible element that matches
// a selector and whose text starts with the given words, an exact match first.
const findVisible = `((selector, words) => {
	const text = e => e.innerText.trim().replace(/\s+/g, " ");
	const all = [...document.querySelectorAll(selector)].filter(e => e.checkVisibility());
	const found = all.find(e => text(e) === words) ?? all.find(e => text(e).startsWith(words));
	if (!found) throw new Error("no " + selector + " says " + words);
	return found;
})`

const clickByText = `words => { ` + findVisible + `("button, a, summary, label", words).click() }`

// fill types into the field that has this label.
func (b *browser) fill(label, value string) *browser {
	b.t.Helper()
	script[chromedp.Void](b, `words => { const field = `+findVisible+`("label", words).control; field.value = ""; field.focus() }`, label)
	act(b, "type into "+label, chromedp.KeyEvent(value))
	return b
}

// press presses a button or a link, and waits for the next page.
func (b *browser) press(text string) *browser {
	b.t.Helper()
	return b.load("press "+text, evaluate[chromedp.Void](clickByText, text))
}

// click is for what stays on the page, such as a checkbox's label.
func (b *browser) click(text string) *browser {
	b.t.Helper()
	script[chromedp.Void](b, clickByText, text)
	return b
}

// texts gives the text of each element that matches a CSS selector.
func (b *browser) texts(selector string) []string {
	b.t.Helper()
	return script[[]string](b, `selector => [...document.querySelectorAll(selector)].map(e => e.textContent.trim())`, selector)
}

func (b *browser) text() string {
	b.t.Helper()
	return script[string](b, `() => document.body.innerText`)
}

func (b *browser) sees(words ...string) *browser {
	b.t.Helper()
	wantWords(b.t, b.text(), words...)
	return b
}

func (b *browser) address() *url.URL {
	b.t.Helper()
	address, err := url.Parse(act(b, "read the address", chromedp.Location()))
	must(b.t, err)
	return address
}

func (b *browser) isAt(path string) *browser {
	b.t.Helper()
	if got := b.address(); got.Path != path {
		b.t.Fatalf("the browser is at %s (%d), want %s: %.1000s", got, b.status, path, b.text())
	}
	return b
}

// addAuthenticator gives the browser a device that keeps passkeys, and whose
// owner always agrees.
func (b *browser) addAuthenticator() {
	b.t.Helper()
	act(b, "add an authenticator", chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		if _, err := chromedp.Call(ctx, webauthn.Enable, webauthn.EnableParams{}); err != nil {
			return err
		}
		_, err := chromedp.Call(ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{
			Options: &webauthn.VirtualAuthenticatorOptions{
				Protocol: webauthn.AuthenticatorProtocolCtap2, Transport: webauthn.AuthenticatorTransportInternal,
				HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
			},
		})
		return err
	}))
}

// shot saves the whole page, wide and narrow, light and dark, if
// GATEHOUSE_TEST_SCREENSHOTS names a folder.
func (b *browser) shot(name string) *browser {
	b.t.Helper()
	folder := os.Getenv("GATEHOUSE_TEST_SCREENSHOTS")
	if folder == "" {
		return b
	}
	must(b.t, os.MkdirAll(folder, 0o750))
	for device, width := range map[string]int64{"desktop": 1280, "phone": 390} {
		act(b, "resize", chromedp.EmulateViewport(width, 800))
		for _, scheme := range []string{"dark", "light"} {
			act(b, "change the colours", chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
				_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
					Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
				})
				return err
			}))
			picture := act(b, "take a screenshot", chromedp.FullScreenshot(100))
			must(b.t, os.WriteFile(filepath.Join(folder, name+"-"+device+"-"+scheme+".png"), picture, 0o600))
		}
	}
	act(b, "resize", chromedp.EmulateViewport(1280, 800))
	return b
}
