package cli

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/trace"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/auditexport"
	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/otlp"
	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/settings"
	"github.com/gatehouse/gatehouse/gateway"
)

// flushTime is what the last spans and audit rows get at shutdown.
const flushTime = 3 * time.Second

// telemetry is what the OTEL_* variables have turned on. The zero value is off.
type telemetry struct {
	tracers    trace.TracerProvider
	collectors []prometheus.Collector

	// flushes each send what is left, until their context ends.
	flushes []func(context.Context)
}

// withTelemetry is withGateway under the OTEL_* variables. It flushes once the gateway
// has closed, so that the last rows and spans are sent.
//
// Only a server sends the audit log. Any other command has the variables of whoever ran
// it, such as an MCP client, and they may name that person's own collector.
func (a *app) withTelemetry(in *invocation, localURL string, isServer bool, work func(*gateway.Gateway) error) error {
	to, warnings := settings.ReadTelemetry(os.Getenv, isServer)
	for _, warning := range warnings {
		a.log.Warn(warning)
	}
	if to.Traces == nil && to.Logs == nil {
		return a.withGateway(in, localURL, isServer, work)
	}
	// The SDK reads some variables again as it is set up, and would repeat the warnings.
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(error) {}))
	process := otlp.NewResource(in.ctx, a.version)
	defer a.telemetry.flush()
	if to.Traces != nil {
		a.startTracing(in.ctx, to, process)
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { a.log.Warn("spans were not sent", "error", err) }))
	if to.Logs != nil {
		if err := a.startAuditExport(in, *to.Logs, process); err != nil {
			return err
		}
	}
	return a.withGateway(in, localURL, isServer, work)
}

func (a *app) startTracing(ctx context.Context, to settings.Telemetry, process *resource.Resource) {
	tracers, err := otlp.NewTracerProvider(ctx, *to.Traces, process, to.Sampler, to.Queue)
	if err != nil {
		a.log.Warn("the OTEL_EXPORTER_OTLP_* endpoint can't be used; no traces are sent", "error", err)
		return
	}
	a.log.Info("sending traces", "collector", to.Traces.URL.Host, "protocol", to.Traces.Protocol)
	a.telemetry.tracers = tracers
	a.telemetry.flushes = append(a.telemetry.flushes, func(ctx context.Context) {
		if err := tracers.Shutdown(ctx); err != nil {
			a.log.Warn("the last spans were not sent", "error", err)
		}
	})
}

// startAuditExport fails only if the store does.
func (a *app) startAuditExport(in *invocation, to otlp.Destination, process *resource.Resource) error {
	client, err := otlp.NewLogClient(to, process)
	if err != nil {
		a.log.Warn("the OTEL_EXPORTER_OTLP_* endpoint can't be used; no logs are sent", "error", err)
		return nil
	}
	exporter, err := auditexport.New(in.ctx, auditexport.Config{Store: in.store, Client: client, Log: a.log, Timeout: to.Timeout})
	if err != nil {
		return errors.Join(err, client.Close())
	}
	a.log.Info("sending the audit log", "collector", to.URL.Host, "protocol", to.Protocol)
	// The export outlasts the signal, as calls still finish after it.
	ctx, cancel := context.WithCancel(context.WithoutCancel(in.ctx))
	stop := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		defer cancel()
		exporter.Run(ctx, stop)
	})
	a.telemetry.collectors = exporter.Collectors()
	a.telemetry.flushes = append(a.telemetry.flushes, func(bound context.Context) {
		defer context.AfterFunc(bound, cancel)()
		close(stop)
		running.Wait()
		_ = client.Close() // nothing more is sent
	})
	return nil
}

func (t *telemetry) flush() {
	ctx, cancel := context.WithTimeout(context.Background(), flushTime)
	defer cancel()
	var flushing sync.WaitGroup
	for _, flush := range t.flushes {
		flushing.Go(func() { flush(ctx) })
	}
	flushing.Wait()
}

func (t *telemetry) addTo(cfg *gateway.Config) {
	cfg.TracerProvider, cfg.Collectors = t.tracers, append(cfg.Collectors, t.collectors...)
}

// continueTraces puts a request's traceparent in its context. It leaves tracestate out,
// which is the caller's text, and would be in each span.
func (t *telemetry) continueTraces(next http.Handler) http.Handler {
	if t.tracers == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if parent := r.Header.Get("Traceparent"); parent != "" {
			r = r.WithContext(propagation.TraceContext{}.Extract(r.Context(), propagation.MapCarrier{"traceparent": parent}))
		}
		next.ServeHTTP(w, r)
	})
}
