package mcp

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
)

func TestALargeResultIsWrittenWholeAndHeldOnce(t *testing.T) {
	for shift := range 4 { // so that a piece ends at each byte of a character
		raw := []byte(`{"a":"` + strings.Repeat("x", shift) + strings.Repeat(`😀`, 40_000) + strings.Repeat(`é\"\n`, 40_000) + `"}`)
		r := new(Server).encodeCallResult(&message{ID: []byte("7")}, &mcp.CallToolResult{RawStructuredContent: raw}, []byte(`,{"text":"more"}`), false)
		var out bytes.Buffer
		if err := r.write(&out, "\n"); err != nil {
			t.Fatal(err)
		}
		var answer struct {
			Result struct {
				Content           []struct{ Text string }
				StructuredContent json.RawMessage
			}
		}
		if err := json.Unmarshal(out.Bytes(), &answer); err != nil {
			t.Fatal(err)
		}
		if got := answer.Result; got.Content[0].Text != string(raw) || got.Content[1].Text != "more" || !bytes.Equal(got.StructuredContent, raw) || r.held() > len(raw)*5/4 {
			t.Errorf("shift %d: the answer differs, or %d bytes are held for %d", shift, r.held(), len(raw))
		}
	}
}
