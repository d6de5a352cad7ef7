package recordpages

import (
	"net/http"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/console/importstore"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
)

// failureParam has a list offer the rows that an import has just left out.
const failureParam = "left_out"

// findFailure gives nil unless the person has such rows for the model.
func (v recordsVisit) findFailure(id string) (*importstore.Failure, error) {
	if id == "" {
		return nil, nil
	}
	all, err := v.imports().Failures(v.Ctx)
	if i := slices.IndexFunc(all, func(f importstore.Failure) bool { return f.ID == id }); i >= 0 {
		return &all[i], err
	}
	return nil, err
}

func downloadFailure(v recordsVisit) error {
	failure, err := v.findFailure(v.id)
	if err != nil {
		return err
	} else if failure == nil {
		return page.NewError(http.StatusNotFound, "These rows are no longer kept. To get them again, preview your file.")
	}
	content, err := v.imports().CSV(v.Ctx, *failure)
	if err != nil {
		return err
	}
	return v.sendFailedRows(content)
}

func discardFailure(v recordsVisit) error {
	failure, err := v.findFailure(v.id)
	if failure != nil && err == nil {
		err = v.imports().Discard(v.Ctx, *failure)
	}
	if err != nil {
		return err
	}
	return v.RedirectWithNotice(v.model.Path()+"/import", "The rows are discarded.")
}

func (v recordsVisit) sendFailedRows(content []byte) error {
	v.OfferCSV(v.model.Name + "-failed-rows")
	_, err := v.Response.Write(content)
	return err
}
