package main

import (
	"encoding/json"
	"fmt"
	"strings"
)

type result struct {
	IsError bool
	Content []struct{ Text string }
	Tools   []struct{ Name string }
}

type account struct {
	AID, BID int
	ABalance *int
	Filler   string
}

type lead struct{ ID, Title string }

// verify decodes an answer, and checks all that the request decides.
func (w workload) verify(t *target, key int, answer []byte) error {
	switch w.kind {
	case selectRows:
		rows, err := decodeAccounts(t, answer)
		if err != nil {
			return err
		}
		return w.verifyAccounts(t, key, rows)
	case updateRows, previewRows:
		return w.verifyWrite(answer)
	case listTools:
		r, err := decodeResult(answer)
		if err == nil && len(r.Tools) == 0 {
			return fmt.Errorf("no tools in %.500s", answer)
		}
		return err
	case listLeads:
		leads, err := decodeValue[[]lead](answer)
		if err == nil && len(leads) != leadPage {
			return fmt.Errorf("got %d leads, want %d", len(leads), leadPage)
		}
		return err
	default:
		got, err := decodeValue[lead](answer)
		if want := fmt.Sprint("Lead ", key); err == nil && got.Title != want {
			return fmt.Errorf("got the lead %q, want %q", got.Title, want)
		}
		return err
	}
}

// verifyAccounts holds every target to the same rows: those that pgbench made.
func (w workload) verifyAccounts(t *target, key int, rows []account) error {
	if len(rows) != w.rows {
		return fmt.Errorf("got %d rows, want %d", len(rows), w.rows)
	}
	blank := strings.Repeat(" ", 84)
	for i, row := range rows {
		filled := row.Filler == blank
		if t.masked {
			filled = strings.TrimSpace(row.Filler) != ""
		}
		if row.AID != key+i || row.BID != 1 || row.ABalance == nil || *row.ABalance != 0 || !filled {
			return fmt.Errorf("account %d is wrong: %+v", key+i, row)
		}
	}
	return nil
}

func decodeResult(answer []byte) (*result, error) {
	var message struct{ Result *result }
	if err := json.Unmarshal(answer, &message); err != nil {
		return nil, err
	}
	if message.Result == nil || message.Result.IsError {
		return nil, fmt.Errorf("the call failed: %.500s", answer)
	}
	return message.Result, nil
}

// decodeTexts decodes each text block of a tool's result, which has at least one.
func decodeTexts[T any](answer []byte) ([]T, error) {
	r, err := decodeResult(answer)
	if err != nil {
		return nil, err
	}
	if len(r.Content) == 0 {
		return nil, fmt.Errorf("no content in %.500s", answer)
	}
	values := make([]T, len(r.Content))
	for i, block := range r.Content {
		if err := json.Unmarshal([]byte(block.Text), &values[i]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func decodeAccounts(t *target, answer []byte) ([]account, error) {
	if t.name == toolboxTarget {
		return decodeTexts[account](answer)
	}
	texts, err := decodeTexts[struct{ Rows []account }](answer)
	if err != nil {
		return nil, err
	}
	return texts[0].Rows, nil
}

func decodeValue[T any](answer []byte) (value T, err error) {
	texts, err := decodeTexts[struct{ Value T }](answer)
	if err != nil {
		return value, err
	}
	return texts[0].Value, nil
}
