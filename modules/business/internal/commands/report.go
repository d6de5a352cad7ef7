package commands

import (
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

// describeReports has those that the caller may run.
func describeReports(c tool.Caller, m *model.Model) (all []recordapi.Grouping) {
	for _, r := range m.Reports {
		if s, problems := rights.Report(c, m, r); len(problems) == 0 && s.Check() == nil {
			all = append(all, recordapi.Grouping{Name: r.Name, Label: r.Label(), Description: r.Description, Search: r.Search})
		}
	}
	return all
}
