package mask

import (
	"bytes"
	"strings"
	"testing"
)

// Postgres gave this for ann@example.com under the key k.
const sealedAnn = "9027b377b31e2c15439436b56a25dfb100000200fb575176cb58c92eac782dace7193a74197561dc800704046a18ae8642656ab5" +
	"637d4468c7a9796b66b8ac73ab65ec5fd964d379d162a902b5717367240a3388"

func TestASealOpensOnlyUnchangedAndUnderItsKey(t *testing.T) {
	sealed := []byte(sealedAnn)
	if hash, value := Unseal("k", sealed); value == nil || *value != "ann@example.com" || !bytes.Equal(hash, sealed[:hashDigits]) {
		t.Fatalf("got %s and %v", hash, value)
	}
	if _, value := Unseal("other", sealed); value != nil {
		t.Errorf("another key gives %q", *value)
	}
	for i := range sealed {
		changed := bytes.Clone(sealed)
		if changed[i] = '0'; sealed[i] == '0' {
			changed[i] = '1'
		}
		if _, value := Unseal("k", changed); value != nil && !strings.EqualFold(*value, "ann@example.com") {
			t.Errorf("with digit %d changed, it gives %q", i, *value)
		}
	}
	if hash, _ := Unseal("k", bytes.Repeat([]byte("a"), len(sealed))); hash != nil {
		t.Error("other hex digits are taken for a seal")
	}
}
