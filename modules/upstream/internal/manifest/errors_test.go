package manifest

import (
	"strings"
	"testing"
)

func TestErrorsInGroupsAndHeadersGiveTheirLine(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{`includes = ["far.reader"]`, `sensitive = true`, `f:12: unknown key "sensitive"`},
		{`X-Key = "${FAR_KEY}"`, `"X.Key" = "plain"`, "f:9: a manifest is stored"},
	} {
		if _, err := Parse("f", strings.Replace(valid, c[0], c[1], 1)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s gives %v; want %s", c[1], err, c[2])
		}
	}
}
