package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// CheckProvider asks for a provider's tools. A gateway leaves out one that fails here.
func CheckProvider(ctx context.Context, provider tool.Provider, remedy string) Finding {
	check := "provider " + provider.Name()
	tools, err := countTools(ctx, provider)
	if err != nil {
		return Finding{check, Failure, err.Error() + "; the gateway goes on without its tools", remedy}
	}
	return Finding{check, OK, fmt.Sprintf("it lists its tools (%d)", tools), ""}
}

func countTools(ctx context.Context, provider tool.Provider) (n int, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	catalog, err := provider.Catalog(ctx)
	if err != nil {
		return 0, err
	} else if catalog == nil {
		return 0, errors.New("it returned no catalog")
	}
	return len(catalog.Tools), nil
}
