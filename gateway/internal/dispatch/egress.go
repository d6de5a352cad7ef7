package dispatch

import (
	"errors"

	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/internal/vault"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

const classReadFailed = "read_failed"

// isEgressRead reports whether the call changes nothing, but shows its arguments to outsiders.
func (c *call) isEgressRead() bool { return c.entry.Egress && !c.step.Writes }

// actsOutside reports whether a run may do what no rollback takes back.
func (c *call) actsOutside() bool { return c.step.Writes && !c.step.InStore || c.isEgressRead() }

// withArguments makes sure that an approver sees what would be sent out, whatever the provider previews.
func (c *call) withArguments(effect tool.Effect, tokens vault.Snapshot) (tool.Effect, error) {
	effect.OnlyReads = effect.OnlyReads || c.isEgressRead()
	if effect.Statement != "" {
		return effect, nil
	}
	args, err := contract.Object(tokens.Within(c.args))
	effect.Statement = string(args)
	return effect, err
}

// endOfEgressRead lets a plan wait again only on the provider's word that nothing was
// sent, as one approval is for one sending. Nor is a read ever in doubt: it applies nothing.
func (d *Dispatcher) endOfEgressRead(c *call, err error) error {
	known, told := errors.AsType[*tool.Error](err)
	if err == nil || told && known.Class != tool.ClassUncertain {
		return err
	}
	d.logFault(c, "an approved read failed", err)
	return &tool.Error{Class: classReadFailed, Message: "the read failed, and its arguments may have been sent: " +
		"an operator can find the cause in the gateway's log, by the audit id"}
}
