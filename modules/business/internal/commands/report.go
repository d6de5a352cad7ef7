package commands

import (
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

func describeReports(tool.Caller, *model.Model) []recordapi.Grouping { return nil }
