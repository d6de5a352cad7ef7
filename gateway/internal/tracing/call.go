package tracing

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
)

// A Call is the span of one call, from the dispatcher's start to its answer.
type Call struct{ *call }

type call struct {
	tracer  trace.Tracer
	span    trace.Span
	name    string
	traceID string
	overMCP bool
}

// An Ending is what is known of a call once it is answered. What is empty is left out.
type Ending struct {
	// Tool is the name of an installed tool, never the one that the caller sent.
	Provider, Tool string

	Outcome                           string
	QueryID, AuditID, PlanID, Session string

	// Failed says that the caller gets an error. Over MCP that is a tool's result, unless
	// there is an RPCCode, or NoResult says that the request itself failed.
	Failed, NoResult bool
	RPCCode          string
}

// IsOn is false for the zero Call.
func (c Call) IsOn() bool { return c.call != nil }

// SetPlan names the plan that a held call is answered with.
func (c Call) SetPlan(id string) {
	if c.call != nil {
		c.span.SetAttributes(planKey.String(id))
	}
}

// TraceID is set for a trace that is not sampled too.
func (c Call) TraceID() string {
	if c.call == nil {
		return ""
	}
	return c.traceID
}

// End names the span only now, as the tool is not known before.
func (c Call) End(e Ending) {
	if c.call == nil {
		return
	}
	if e.Tool != "" {
		c.span.SetName(c.name + " " + e.Tool)
	}
	setKnown(c.span, semconv.GenAIToolName(e.Tool), providerKey.String(e.Provider), outcomeKey.String(e.Outcome),
		queryIDKey.String(e.QueryID), auditIDKey.String(e.AuditID), planKey.String(e.PlanID), semconv.McpSessionID(e.Session))
	switch {
	case !e.Failed:
		end(c.span, "")
	case !c.overMCP, e.NoResult:
		end(c.span, e.Outcome)
	case e.RPCCode == "":
		end(c.span, "tool_error")
	default:
		c.span.SetAttributes(semconv.RPCResponseStatusCode(e.RPCCode))
		end(c.span, e.RPCCode)
	}
}

func setKnown(span trace.Span, texts ...attribute.KeyValue) {
	for _, text := range texts {
		if text.Value.AsString() != "" {
			span.SetAttributes(text)
		}
	}
}

// A Child is a part of a call.
type Child struct{ span trace.Span }

// StartDecision covers the checks of arguments, rights and policy.
func (c Call) StartDecision(ctx context.Context) (context.Context, Child) {
	if c.call == nil {
		return ctx, Child{}
	}
	ctx, span := c.tracer.Start(ctx, "decide")
	return ctx, Child{span}
}

// StartCommit covers the wait until the call's audit rows are on disk.
func (c Call) StartCommit() Child {
	if c.call == nil {
		return Child{}
	}
	_, span := c.tracer.Start(trace.ContextWithSpan(context.Background(), c.span), "audit commit")
	return Child{span}
}

// Decided takes a decision as the audit log spells it.
func (c Child) Decided(decision, rule string) {
	if c.span != nil {
		setKnown(c.span, decisionKey.String(decision), ruleKey.String(rule))
	}
}

// End takes the class of a failure, or "" for none.
func (c Child) End(errorType string) {
	if c.span != nil {
		end(c.span, errorType)
	}
}
