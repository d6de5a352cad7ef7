package gateway_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestAChangeOfAttributesBindsTheNextCallOnAnotherReplica(t *testing.T) {
	whose := newTool("whose", tool.Read, func(_ context.Context, call tool.Call) (tool.Step, error) {
		return tool.Step{Run: answering(fmt.Sprintf(`{"store":%q}`, call.Caller.Attributes["store"]))}, nil
	})
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		clock := &storetest.Clock{}
		changing, serving := newRig(t, cfg, clock, gateway.Config{}), newRig(t, cfg, clock, gateway.Config{}, whose)
		changing.addOwner()
		_, token := changing.token(false)
		serving.eachWayIn(token, func(ask askFunc, _ string) {
			for _, value := range []string{"1", "2", ""} {
				changing.write(func(tx *store.Tx) error {
					return changing.identity.SetAttributes(t.Context(), tx, identity.Operator, "owner", map[string]string{"store": value})
				})
				serving.contains(ask("1", "tools/call", "whose", `"name":"whose"`), fmt.Sprintf(`"structuredContent":{"store":%q}`, value))
			}
		})
	})
}
