package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/doctor"
	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/store"
)

// An Extension adds a team's own provider to a configuration that has its Store
// and Log. Its closeProvider counts beside an error too, and may be nil.
type Extension func(context.Context, *gateway.Config) (closeProvider func() error, err error)

// withExtensions runs work with telemetry and every extension added, and then closes
// the extensions, the last one first.
func (a *app) withExtensions(ctx context.Context, cfg gateway.Config, work func(gateway.Config) error) (err error) {
	var closers []func() error
	defer func() {
		for _, closeProvider := range slices.Backward(closers) {
			if closeProvider != nil {
				err = errors.Join(err, closeProvider())
			}
		}
	}()
	a.telemetry.addTo(&cfg)
	for i, addTo := range a.extensions {
		closeProvider, err := addTo(ctx, &cfg)
		closers = append(closers, closeProvider)
		if err != nil {
			return fmt.Errorf("set up extension %d of %d: %w", i+1, len(a.extensions), err)
		}
	}
	return work(cfg)
}

// checkExtensions sets each extension up, and asks for its tools.
func (a *app) checkExtensions(ctx context.Context) (findings []doctor.Finding) {
	if len(a.extensions) == 0 {
		return nil
	}
	s, err := store.OpenExisting(ctx, a.storeConfig())
	if err != nil { // the store's own check says why
		return []doctor.Finding{{Check: "extensions", Status: doctor.Warning, Message: "they were not checked, as they need the store"}}
	}
	defer func() { _ = s.Close() }() // only read
	const remedy = "Check the extension's settings, or ask whoever built this binary."
	err = a.withExtensions(ctx, gateway.Config{Store: s, Log: a.log}, func(cfg gateway.Config) error {
		for _, provider := range cfg.Providers {
			findings = append(findings, doctor.CheckProvider(ctx, provider, remedy))
		}
		return nil
	})
	if err != nil {
		findings = append(findings, doctor.Finding{Check: "extensions", Status: doctor.Failure, Message: err.Error(), Remedy: remedy})
	}
	return findings
}
