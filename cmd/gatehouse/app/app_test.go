package app

import (
	"context"
	"errors"
	"testing"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

type named struct{ tool.Provider }

func (named) Name() string { return "named" }

// The e2e tests cover the rest, but would wait a minute for a sweep.
func TestTheGatewayGetsASweepOnlyIfThereIsOne(t *testing.T) {
	sweepsOf := func(p Provider) []func(context.Context) error {
		var cfg gateway.Config
		extension := Extension(func(context.Context, Services) (Provider, error) { return p, nil })
		if _, err := extension.addTo(t.Context(), &cfg); err != nil {
			t.Fatal(err)
		}
		return cfg.Sweeps
	}
	if sweeps := sweepsOf(Provider{Tools: named{}}); len(sweeps) != 0 {
		t.Error("the gateway would call a nil sweep")
	}
	swept := errors.New("swept")
	sweeps := sweepsOf(Provider{Tools: named{}, Sweep: func(context.Context) error { return swept }})
	if len(sweeps) != 1 || !errors.Is(sweeps[0](t.Context()), swept) {
		t.Errorf("the gateway has %d sweeps, and not the extension's alone", len(sweeps))
	}
}
