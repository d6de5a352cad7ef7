// A gatehouse with two extensions that log what becomes of them. FAULT breaks
// the second.
package main

import (
	"context"
	"errors"
	"os"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/app"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

func main() { app.Main("", extension("first", ""), extension("second", os.Getenv("FAULT"))) }

type provider struct {
	name    string
	catalog *tool.Catalog
	err     error
}

func (p provider) Name() string { return p.name }

func (p provider) Catalog(context.Context) (*tool.Catalog, error) { return p.catalog, p.err }

func extension(name, fault string) app.Extension {
	return func(ctx context.Context, s app.Services) (app.Provider, error) {
		p := app.Provider{
			Tools:      provider{name: name, catalog: &tool.Catalog{}},
			Collectors: []prometheus.Collector{prometheus.NewCounter(prometheus.CounterOpts{Name: name + "_total"})},
			Close: func() error {
				_, err := s.Store.Generation(context.WithoutCancel(ctx))
				s.Log.Info("closed", "name", name, "store_error", err)
				if fault == "close" {
					return errors.New("a door is stuck")
				}
				return nil
			},
		}
		switch fault {
		case "start":
			return app.Provider{}, errors.New("the key is missing")
		case "tools":
			p.Tools = nil
		case "name":
			p.Tools = provider{name: "business"}
		case "catalog":
			p.Tools = provider{name: name, err: errors.New("the list is lost")}
		}
		return p, nil
	}
}
