package auditexport

import (
	"encoding/json"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/otlp"
)

// scopeName is also the records' event name.
const scopeName = "gatehouse.audit"

// record has the row as `gatehouse audit export` prints it for its body. A row whose
// payload is no JSON, as after tampering, is shortened, or it would stop the export.
func (r row) record(now time.Time) *logspb.LogRecord {
	body, err := json.Marshal(r.Event)
	if err != nil {
		return r.shortRecord(now)
	}
	return r.recordWith(body, now)
}

func (r row) shortRecord(now time.Time) *logspb.LogRecord {
	short := *r.Event
	short.Payload = nil
	body, _ := json.Marshal(&short) // only a payload can fail
	record := r.recordWith(body, now)
	record.Attributes = append(record.Attributes, &commonpb.KeyValue{
		Key: "gatehouse.audit.shortened", Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_BoolValue{BoolValue: true}},
	})
	return record
}

func (r row) recordWith(body []byte, now time.Time) *logspb.LogRecord {
	record := &logspb.LogRecord{
		Body:         otlp.Text(string(body)),
		TimeUnixNano: uint64(time.UnixMilli(r.Time).UnixNano()), ObservedTimeUnixNano: uint64(now.UnixNano()),
		SeverityNumber: logspb.SeverityNumber_SEVERITY_NUMBER_INFO, SeverityText: "INFO", EventName: scopeName,
		Attributes: []*commonpb.KeyValue{
			{Key: string(semconv.LogRecordUIDKey), Value: otlp.Text(r.ID)},
			{Key: "gatehouse.audit.seq", Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_IntValue{IntValue: r.seq}}},
			{Key: "gatehouse.audit.event_type", Value: otlp.Text(string(r.Type))},
			{Key: "gatehouse.audit.query_id", Value: otlp.Text(r.QueryID)},
		},
	}
	if r.User != "" {
		record.Attributes = append(record.Attributes, &commonpb.KeyValue{Key: string(semconv.UserNameKey), Value: otlp.Text(r.User)})
	}
	if id, err := trace.TraceIDFromHex(r.TraceID); err == nil {
		record.TraceId = id[:]
	}
	return record
}
