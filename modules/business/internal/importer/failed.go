package importer

import (
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/bulk"
	"github.com/gatehouse/gatehouse/modules/business/internal/sheet"
)

func (j *job) startFailedRows(rows *sheet.Reader) (err error) {
	if j.req.FailedRows == nil {
		return nil
	}
	if j.failed, err = rows.File.NewFailedWriter(j.req.FailedRows); err != nil {
		return fmt.Errorf("write the failed rows: %w", err)
	}
	return nil
}

// writeFailedRows leaves out totals, which have nothing to mend.
func (j *job) writeFailedRows(entries []bulk.Entry) error {
	if j.failed == nil {
		return nil
	}
	for _, e := range entries {
		var reasons []string
		for _, rowError := range j.bulk.ErrorsOf(e) {
			if rowError.LooksLike != recordapi.Total {
				reasons = append(reasons, rowError.String())
			}
		}
		if len(reasons) == 0 {
			continue
		}
		if err := j.failed.Write(strings.Join(reasons, ". "), e.Source); err != nil {
			return fmt.Errorf("write the failed rows: %w", err)
		}
	}
	return nil
}
