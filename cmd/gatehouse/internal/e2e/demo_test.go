package e2e

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
)

// startDemo runs what `make demo` does, and returns what it prints.
func startDemo(t *testing.T) (printed string) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	temp := t.TempDir()
	cmd := exec.CommandContext(t.Context(), deployDir+"demo/run", os.Getenv(binaryVariable))
	cmd.Env = append(os.Environ(), "ADDR=127.0.0.1:0", "TMPDIR="+temp, "GATEHOUSE_FOUR_EYES=a setting of another gateway")
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	must(t, cmd.Start())
	must(t, log.Close())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the clean-up reads the exit code
		close(exited)
	}()
	t.Cleanup(func() {
		<-exited
		if left, err := os.ReadDir(temp); !cmd.ProcessState.Success() || err != nil || len(left) > 0 {
			t.Errorf("the demo ended with %v, and left %v (%v)", cmd.ProcessState, left, err)
		}
	})
	eventually(t, "the demo has printed its steps", func() bool {
		text, err := os.ReadFile(log.Name())
		must(t, err)
		select {
		case <-exited:
			t.Fatalf("the demo did not start:\n%s", text)
		default:
		}
		printed = string(text)
		return strings.Contains(printed, "Ctrl-C")
	})
	return printed
}

// savePicture saves a plan's page from its heading to the Approve button, if
// GATEHOUSE_TEST_PICTURE names a file. `make picture` does so for the README.
func savePicture(b *browser) {
	b.t.Helper()
	path := os.Getenv("GATEHOUSE_TEST_PICTURE")
	if path == "" {
		return
	}
	box := script[[4]int](b, `() => {
		const top = document.querySelector("h1").getBoundingClientRect();
		const button = `+findVisible+`("button", "Approve"), card = button.closest(".card").getBoundingClientRect();
		return [card.left - 24, top.top - 24, card.right + 24, button.getBoundingClientRect().bottom + 40].map(Math.round);
	}`)
	page, err := png.Decode(bytes.NewReader(act(b, "take a screenshot", chromedp.FullScreenshot(100))))
	must(b.t, err)
	part := page.(interface {
		SubImage(image.Rectangle) image.Image
	}).SubImage(image.Rect(box[0], box[1], box[2], box[3]))
	var file bytes.Buffer
	must(b.t, (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&file, part))
	must(b.t, os.WriteFile(path, file.Bytes(), 0o600))
}

func TestANewcomerFollowsTheDemo(t *testing.T) {
	t.Parallel()
	// The links and commands are indented. Each is used once, in order.
	var steps []string
	for line := range strings.Lines(startDemo(t)) {
		if step, ok := strings.CutPrefix(line, "   "); ok {
			steps = append(steps, strings.TrimSpace(step))
		}
	}
	next := func() (step string) {
		step, steps = steps[0], steps[1:]
		return step
	}
	b, sh := newBrowser(t), newShell(t, t.TempDir())

	b.open(next()).choosePassword(password).press("Save password").isAt("/").shot("demo-home")
	sh.paste(next() + "\n" + next())

	customers := parse(t, sh.paste(next())).at("rows")
	wantList(t, customers.each("email"), "EMAIL_1 EMAIL_2 EMAIL_3")
	wantList(t, customers.each("country"), "DE DE DE")
	wantNoWords(t, customers.String(), "555")
	wantWords(t, sh.paste(next(), 3), "denied", "payment_cards")

	plan, count := next(), next()
	orders := func() string { return parse(t, sh.paste(count)).at("rows").String() }
	before := orders()
	b.open(plan).sees("Support agent", "Cancel the unpaid orders", "cancelled").shot("demo-plan")
	wantNoWords(t, b.text(), "withheld")
	savePicture(b)
	b.press("Approve").sees("Approved by demo").shot("demo-approved")
	if orders() == before {
		t.Errorf("the approval left the orders at %s", before)
	}
	b.press("Undo…").shot("demo-undo").press("Undo").sees("Undone by demo").shot("demo-undone")
	if after := orders(); after != before {
		t.Errorf("the undo left the orders at %s, want %s", after, before)
	}

	parse(t, sh.paste(next())).has("rows.0.sum")
	wantWords(t, sh.paste(`finance query '`+statement("TABLE customers")+`'`, 3), "`finance`")
	wantList(t, parse(t, sh.paste(next())).at("value").each("name"), "NAME_1 NAME_2 NAME_3")
	wantWords(t, sh.paste(next()), "planted instruction")
	b.open(captures(`decides at (\S+)`, sh.paste(next(), 4))[0]).sees("tickets.body").shot("demo-contained")
	site := "http://" + b.address().Host
	for model, record := range map[string]string{"party": "Sample Bakery", "product": "Sample gift box", "lead": "Sample lead", "invoice": "360.00"} {
		b.open(site + "/records/" + model).sees(record)
	}
	b.open(site + "/audit").sees("payment_cards").shot("demo-audit")

	if last := next(); !strings.HasPrefix(last, "claude mcp add") || len(steps) > 0 {
		t.Errorf("these steps were not tried: %q, %q", last, steps)
	}
}
