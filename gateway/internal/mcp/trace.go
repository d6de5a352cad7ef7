package mcp

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json"

	"github.com/gatehouse/gatehouse/gateway/internal/tracing"
)

// withTrace reads the message once more, so that parse does no work for a traceparent
// while tracing is off, and refuses no call over one.
func withTrace(ctx context.Context, from sender, m *message) context.Context {
	var traced struct {
		Params struct {
			Meta struct {
				Traceparent string `json:"traceparent"`
			} `json:"_meta"`
		} `json:"params"`
	}
	_ = json.Unmarshal(m.raw, &traced) // one that is no string counts as none
	return tracing.WithMCP(ctx, tracing.MCPRequest{
		Traceparent: traced.Params.Meta.Traceparent, ID: string(m.ID), Protocol: cmp.Or(m.Params.Meta.Version, from.protocol),
	})
}
