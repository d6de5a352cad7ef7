package postgres

import (
	"context"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/dryrun"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/inspect"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/propose"
	"github.com/gatehouse/gatehouse/policy"
)

// Rights are what the database itself lets a role do.
type Rights = inspect.Rights

// TableRights count a right on any one column.
type TableRights = inspect.TableRights

// ReadRights describes a role, or the user in url if role is empty.
func ReadRights(ctx context.Context, url, role string) (Rights, error) {
	return inspect.ReadRights(ctx, url, role)
}

// MayTakeRole reports whether a role exists, and the user in url is a member of it.
func MayTakeRole(ctx context.Context, url, role string) (bool, error) {
	return inspect.MayTakeRole(ctx, url, role)
}

// ReadCatalog is ReadCatalogFor a policy with no role and no search path.
func ReadCatalog(url string) (*policy.Catalog, error) {
	return ReadCatalogFor(url, policy.Default().Databases[0].Policy)
}

// ReadCatalogFor loads a database's catalog once, as a Provider with this policy
// would, for a command that has no store.
func ReadCatalogFor(url string, p *policy.Policy) (*policy.Catalog, error) {
	return inspect.Catalog(url, p)
}

// Propose writes a first policy for a database: every table readable, none
// writable, and a mask on each column that looks personal or secret.
func Propose(ctx context.Context, url string) (string, error) { return propose.Policy(ctx, url, false) }

// ProposeWithSample is Propose, and also looks at a bounded number of values. None
// of them is in the policy or in an error.
func ProposeWithSample(ctx context.Context, url string) (string, error) {
	return propose.Policy(ctx, url, true)
}

// ShownVerdict is a verdict as an operator sees it, in a dry run or a terminal.
type ShownVerdict = dryrun.ShownVerdict

// Show words a verdict for an operator.
func Show(v policy.Verdict) ShownVerdict { return dryrun.Show(v) }
