package commands

import (
	"context"
	"errors"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/document"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/pdf"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
)

func (c modelTools) documentTool() *tool.Tool {
	description := "Get one " + c.model.Noun() + " as a PDF, in base64."
	if c.caller.IsAgent() {
		description = "Get a link at which a person signs in and gets one " + c.model.Noun() + " as a PDF. You never get the file."
	}
	return c.withID(objectOf(properties{})).forRead(&tool.Tool{
		Title: "Get " + c.model.Noun() + " as PDF", Description: description, Document: true,
		Prepare: func(_ context.Context, call tool.Call) (tool.Step, error) {
			return tool.Step{Facts: c.facts(call, nil), Run: func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
				d, err := c.document(ctx, call.Text(model.ID), scope.BaseURL)
				if err != nil {
					return tool.Result{}, documentError(err)
				}
				a := newAnswer(c.caller)
				a.RowsReturned = 1
				a.encode(d)
				return a.finish()
			}}, nil
		},
	})
}

func (c modelTools) document(ctx context.Context, id, baseURL string) (d recordapi.Document, err error) {
	if id, err = record.IDOrSingle(ctx, c.store, c.model, id); err != nil {
		return d, err
	}
	row, err := c.readRow(ctx, id)
	if err != nil {
		return d, err
	}
	d.URL = baseURL + "/records/" + c.model.Name + "/" + id + ".pdf"
	// No mask or mark of untrusted text could reach into the file.
	if c.caller.IsAgent() {
		d.Note = "Give this link to a person, who signs in to get the PDF."
		return d, nil
	}
	filled, err := document.Fill(c.caller, c.model, record.ReadEnv(ctx, c.store, row, c.store.Now()))
	if err != nil {
		return d, err
	}
	if err := tool.MemoryOf(ctx).Reserve(ctx, renderBytes(filled)); err != nil {
		return d, err
	}
	d.Name, filled.Made = filled.Name(), c.store.Now()
	d.PDF, err = pdf.Render(ctx, filled)
	return d, err
}

// renderBytes estimates what laying out takes. The longest document in a joined script takes the most.
func renderBytes(d pdf.Document) int {
	text := 0
	for _, note := range d.Notes {
		text += len(note.Text)
	}
	for _, column := range d.Lines {
		for _, cell := range column.Cells {
			text += len(cell)
		}
	}
	return min(64*text, 160<<20)
}

func documentError(err error) error {
	_, faulty := errors.AsType[document.Fault](err)
	switch {
	case record.IsMissing(err):
		return &tool.Error{Class: recordapi.ClassNoRecord, Message: err.Error()}
	case faulty, errors.Is(err, pdf.ErrTooLong):
		return &tool.Error{Class: "refused", Message: "the document can't be made: " + err.Error()}
	case errors.Is(err, pdf.ErrBusy):
		return &tool.Error{Class: tool.ClassUnavailable, Message: err.Error()}
	default:
		return toolError(err)
	}
}
