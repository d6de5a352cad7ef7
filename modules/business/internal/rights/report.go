package rights

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// Report reads a report of m as a search by the caller.
func Report(c tool.Caller, m *model.Model, report model.Report) (Search, []tool.Problem) {
	call := tool.Call{Caller: c}
	decoder := json.NewDecoder(bytes.NewReader(report.Search))
	decoder.UseNumber()
	if err := decoder.Decode(&call.Args); err != nil {
		return Search{}, []tool.Problem{{Message: err.Error()}}
	}
	s, problems, _ := Query(context.Background(), call, m) // only a vault can fail
	return s, problems
}
