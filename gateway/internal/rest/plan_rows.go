package rest

import (
	"bufio"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/effectrows"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
)

const (
	defaultRowsPage = 100
	maxRowsPage     = 10_000

	rowsParams = `{"name":"limit","in":"query","schema":{"type":"integer","minimum":1,"maximum":10000,"default":100}},
		{"name":"offset","in":"query","schema":{"type":"integer","minimum":0,"default":0}}`
)

// PlanRows serves GET /api/plans/:id/rows. It streams, as a page may have tens of megabytes.
func (a *API) PlanRows(c echo.Context, in middleware.Admitted) error {
	person, err := a.person(c, in)
	if err != nil {
		return err
	}
	ctx := c.Request().Context()
	plan, err := a.Dispatcher.PlanWithRows(ctx, person, c.Param("id"))
	if err != nil {
		return err
	}
	limit, ok := queryNumber(c, "limit", defaultRowsPage, 1, maxRowsPage)
	if !ok {
		return badRequest("limit must be a whole number from 1 to %d", maxRowsPage)
	}
	offset, ok := queryNumber(c, "offset", 0, 0, math.MaxInt)
	if !ok {
		return badRequest("offset must be a whole number, 0 or more")
	}

	c.Response().Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	body, separator := bufio.NewWriterSize(c.Response(), 64<<10), ""
	_, _ = fmt.Fprintf(body, `{"total":%d,"offset":%d,"limit":%d,"rows":[`, plan.ListedRows, offset, limit) // Flush reports it
	err = a.Dispatcher.Plans.EachRow(ctx, plan, offset, limit, func(row effectrows.Row) error {
		encoded, err := row.MarshalJSON()
		if err == nil {
			_, err = fmt.Fprintf(body, "%s%s", separator, encoded)
		}
		separator = ","
		return err
	})
	if err != nil && c.Response().Committed {
		a.Dispatcher.Log.Warn("the rows of a plan broke off", "plan_id", plan.ID, "error", err)
		panic(http.ErrAbortHandler)
	} else if err != nil {
		return err
	}
	_, _ = body.WriteString("]}\n")
	return body.Flush()
}

func queryNumber(c echo.Context, name string, absent, least, most int) (n int, ok bool) {
	text := c.QueryParam(name)
	if text == "" {
		return absent, true
	}
	n, err := strconv.Atoi(text)
	return n, err == nil && least <= n && n <= most
}
