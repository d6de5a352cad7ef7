package redact

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestASecretWithinAnotherLeavesNoPartOfEither(t *testing.T) {
	const host, address = "db.internal", "postgres://app:hunter2@db.internal/shop"
	for _, secrets := range [][]string{{host, address, "1"}, {address, host}} {
		if got := Text("1: "+address+" is on "+host, secrets); got != "1: [redacted] is on [redacted]" {
			t.Errorf("%q leave %q", secrets, got)
		}
	}
}

func TestTheOrderOfSecretsDoesNotCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[xy]{8,12}`), 1, 4).Draw(t, "secrets")
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(append([]string{"x", "y", " "}, secrets...))).Draw(t, "parts"), "")
		got := Text(text, secrets)
		if other := Text(text, rapid.Permutation(secrets).Draw(t, "order")); other != got {
			t.Fatalf("%q and %q", got, other)
		}
		for _, secret := range secrets {
			if strings.Contains(got, secret) {
				t.Fatalf("%q has %q", got, secret)
			}
		}
	})
}
