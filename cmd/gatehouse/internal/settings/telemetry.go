package settings

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/otlp"
)

// Telemetry is what the OTEL_* variables ask for.
type Telemetry struct {
	// Traces and Logs say where each signal goes. Nil is off.
	Traces, Logs *otlp.Destination

	// Sampler and Queue are set with Traces.
	Sampler sdktrace.Sampler
	Queue   []sdktrace.BatchSpanProcessorOption
}

// A telemetryReader notes each problem once, though both signals read the variables that they share.
type telemetryReader struct {
	reader

	// instead has what is done about a problem, and off the signals that it turns off.
	instead map[string]string
	off     map[string][]string
}

// ReadTelemetry reads the standard OTEL_* variables, and those for logs only withLogs.
// They may be meant for another program, so no value is an error. Each warning names
// a variable, and says what is done instead.
func ReadTelemetry(getenv func(string) string, withLogs bool) (t Telemetry, warnings []string) {
	r := &telemetryReader{reader{getenv: getenv}, map[string]string{}, map[string][]string{}}
	if parseOr(r, trueOrFalse, "false", "OTEL_SDK_DISABLED") {
		return t, nil
	}
	if t.Traces = r.destination("TRACES"); t.Traces != nil {
		t.Sampler, t.Queue = r.sampler(), r.spanQueue()
	}
	if withLogs {
		t.Logs = r.destination("LOGS")
	}
	if t.Traces != nil || t.Logs != nil {
		r.checkResource()
	}
	for problem, signals := range r.off {
		r.instead[problem] = "no " + strings.Join(signals, " or ") + " are sent"
	}
	for _, problem := range slices.Sorted(maps.Keys(r.instead)) {
		warnings = append(warnings, problem+"; "+r.instead[problem])
	}
	return t, warnings
}

// parseOr takes the fallback for a value that is unset or wrong.
func parseOr[T any](r *telemetryReader, parse func(string) (T, error), fallback string, names ...string) T {
	name, value := r.lookup(names)
	parsed, err := parse(cmp.Or(value, fallback))
	if err != nil {
		r.instead[name+": "+err.Error()] = fallback + " is used"
		parsed, _ = parse(fallback) // a constant
	}
	return parsed
}

func (r *telemetryReader) sampler() sdktrace.Sampler {
	name, parentBased := strings.CutPrefix(parseOr(r, samplerName, "parentbased_always_on", "OTEL_TRACES_SAMPLER"), "parentbased_")
	sampler := sdktrace.AlwaysSample()
	switch name {
	case "always_off":
		sampler = sdktrace.NeverSample()
	case "traceidratio":
		sampler = sdktrace.TraceIDRatioBased(parseOr(r, ratio, "1", "OTEL_TRACES_SAMPLER_ARG"))
	}
	if parentBased {
		return sdktrace.ParentBased(sampler)
	}
	return sampler
}

// spanQueue bounds what the SDK would take as it is: it allocates the whole queue at
// the start, and spins on a delay of 0.
func (r *telemetryReader) spanQueue() []sdktrace.BatchSpanProcessorOption {
	const mostSpans = 1 << 20
	size := r.number(sdktrace.DefaultMaxQueueSize, mostSpans, "OTEL_BSP_MAX_QUEUE_SIZE")
	return []sdktrace.BatchSpanProcessorOption{
		sdktrace.WithMaxQueueSize(size),
		sdktrace.WithMaxExportBatchSize(min(size, r.number(sdktrace.DefaultMaxExportBatchSize, mostSpans, "OTEL_BSP_MAX_EXPORT_BATCH_SIZE"))),
		sdktrace.WithBatchTimeout(r.milliseconds(sdktrace.DefaultScheduleDelay, "OTEL_BSP_SCHEDULE_DELAY")),
		sdktrace.WithExportTimeout(r.milliseconds(sdktrace.DefaultExportTimeout, "OTEL_BSP_EXPORT_TIMEOUT")),
	}
}

// checkResource says what the SDK, which reads the variable, does with it.
func (r *telemetryReader) checkResource() {
	const name = "OTEL_RESOURCE_ATTRIBUTES"
	for _, pair := range listItems(r.text(name)) {
		key, value, found := strings.Cut(pair, "=")
		if !found || key == "" {
			r.instead[name+": an item is not NAME=VALUE"] = "it is left out"
		} else if _, err := url.PathUnescape(value); err != nil {
			r.instead[name+": a value is not percent-encoded"] = "it is used as it is"
		}
	}
}

// number takes the fallback for 0 too.
func (r *telemetryReader) number(fallback, most int, names ...string) int {
	return cmp.Or(parseOr(r, func(text string) (int, error) {
		if n, err := strconv.Atoi(text); err == nil && n >= 0 && n <= most {
			return n, nil
		}
		return 0, fmt.Errorf("%q is not a whole number from 0 to %d", text, most)
	}, strconv.Itoa(fallback), names...), fallback)
}

// milliseconds has no value for "no limit", as a request must end before its lease on the audit log does.
func (r *telemetryReader) milliseconds(fallback int, names ...string) time.Duration {
	return time.Duration(r.number(fallback, 600_000, names...)) * time.Millisecond
}

// listItems skips empty items, as after a trailing comma.
func listItems(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func oneOf(text string, choices ...string) (string, error) {
	if lower := strings.ToLower(text); slices.Contains(choices, lower) {
		return lower, nil
	}
	return "", fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
}

// trueOrFalse is stricter than onOff, as the specification lets no other word mean true.
func trueOrFalse(text string) (bool, error) {
	word, err := oneOf(text, "true", "false")
	return word == "true", err
}

func samplerName(text string) (string, error) {
	return oneOf(text, "always_on", "always_off", "traceidratio", "parentbased_always_on", "parentbased_always_off", "parentbased_traceidratio")
}

func ratio(text string) (float64, error) {
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= 0 && n <= 1 {
		return n, nil
	}
	return 0, fmt.Errorf("%q is not a number from 0 to 1", text)
}
