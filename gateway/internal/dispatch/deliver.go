package dispatch

import (
	"cmp"
	"context"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/internal/vault"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// deliver is the one way by which a result leaves: after the marks for untrusted
// text and secrets, and masked. tx may be nil.
func (d *Dispatcher) deliver(ctx context.Context, tx *store.Tx, c *call, result tool.Result) (resp Response, err error) {
	caller := c.principal.Caller
	if access.Ended(ctx) {
		return Response{}, errCredentialEnded
	}
	if err := d.contain(ctx, tx, c, cmp.Or(result.Untrusted, c.step.Untrusted), cmp.Or(result.Secret, c.step.Secret)); err != nil {
		return Response{}, err
	}
	resp = Response{Outcome: OK, JSON: result.JSON, Blocks: result.Blocks}
	if result.Personal = vault.SpansFor(caller, result.Personal); len(result.Personal) > 0 {
		if resp.JSON, err = c.vault.Mask(ctx, tx, result); err == nil {
			// A span that was not one whole value has broken the JSON.
			_, err = contract.Result(tool.Result{JSON: resp.JSON})
		}
	}
	if result.Link != "" && !caller.IsAgent() {
		resp.Link = d.Plans.BaseURL + result.Link
	}
	return resp, err
}

// deliverOutside is deliver with no transaction that a failure would roll back.
func (d *Dispatcher) deliverOutside(ctx context.Context, c *call, result tool.Result) (Response, error) {
	resp, err := d.deliver(ctx, nil, c, result)
	if err != nil && c.wrote {
		return d.applied(c, err), nil
	}
	return resp, err
}

// contain asks the store even if the credential was contained when the call
// began, as a person may have cleared that since.
func (d *Dispatcher) contain(ctx context.Context, tx *store.Tx, c *call, source, secretTable string) error {
	if source == "" && secretTable == "" || !c.principal.Caller.IsAgent() {
		return nil
	}
	credential := c.principal.Credential
	mark := func(tx *store.Tx) (err error) {
		if source != "" {
			err = d.Identity.Contain(ctx, tx, credential, source)
		}
		if secretTable != "" && err == nil {
			err = d.Identity.ContainForSecret(ctx, tx, credential, secretTable)
		}
		return err
	}
	if tx != nil {
		return mark(tx)
	}
	if (source == "" || credential.UntrustedSource() != "") && (secretTable == "" || credential.SecretTable != "") {
		if _, err := d.Store.CurrentVersion(ctx); err != nil || !d.Store.Changed(c.principal.Basis()) {
			return err
		}
	}
	return d.Store.Write(ctx, mark)
}
