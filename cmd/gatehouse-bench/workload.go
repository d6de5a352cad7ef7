package main

import (
	"context"
	"math/rand/v2"
	"strconv"
)

type kind int

const (
	selectRows kind = iota
	getLead
	listLeads
	createLead
	listTools
	updateRows
	previewRows
)

const (
	accounts  = 100_000 // pgbench's, at scale 1
	leadCount = 100
	leadPage  = 50
)

// A workload is one case: a kind of call, and how many clients make it.
type workload struct {
	name          string
	kind          kind
	clients, rows int

	// overToolbox is the least ratio to Toolbox's rate that Gatehouse aims for.
	overToolbox float64
	// table is what an update changes.
	table string
}

func workloads() []workload {
	return []workload{
		{name: "point16", kind: selectRows, clients: 16, rows: 1, overToolbox: 1.2},
		{name: "point1", kind: selectRows, clients: 1, rows: 1, overToolbox: 0.8},
		{name: "rows500", kind: selectRows, clients: 4, rows: 500, overToolbox: 2.8},
		{name: "get", kind: getLead, clients: 16},
		{name: "list", kind: listLeads, clients: 16},
		{name: "create", kind: createLead, clients: 16},
		{name: "tools", kind: listTools, clients: 16},
	}
}

// runsOn leaves the masked target out of cases that its policy has no part in, and has
// only point reads on the filtered one.
func (w workload) runsOn(t *target) bool {
	if w.kind == previewRows || t.name == heldTarget {
		return w.kind == previewRows && t.name == heldTarget
	}
	if t.filtered {
		return w.kind == selectRows && w.rows == 1
	}
	return w.kind == selectRows || t.store != nil && !t.masked
}

func (w workload) randomKey() int {
	if w.kind == getLead {
		return rand.N(leadCount)
	}
	return 1 + rand.N(accounts-w.rows)
}

func appendInt(dst []byte, prefix string, n int) []byte {
	return strconv.AppendInt(append(dst, prefix...), int64(n), 10)
}

func (w workload) appendStatement(dst []byte, key int) []byte {
	start, end := "SELECT aid, bid, abalance, filler FROM pgbench_accounts WHERE aid ", " ORDER BY aid"
	if w.kind != selectRows {
		start, end = "UPDATE "+w.table+" SET abalance = abalance + 1 WHERE aid ", ""
	}
	if dst = append(dst, start...); w.rows == 1 {
		return appendInt(dst, "= ", key)
	}
	return append(appendInt(appendInt(dst, "BETWEEN ", key), " AND ", key+w.rows-1), end...)
}

// appendRequest adds the members of a JSON-RPC request that follow its id.
func (w workload) appendRequest(dst []byte, t *target, key int) []byte {
	const call = `,"method":"tools/call","params":{"name":`
	switch {
	case w.kind == listTools:
		return append(dst, `,"method":"tools/list"`...)
	case w.kind == listLeads:
		return append(appendInt(dst, call+`"lead__list","arguments":{"limit":`, leadPage), `}}`...)
	case w.kind == getLead:
		dst = append(append(dst, call+`"lead__get","arguments":{"id":"`...), t.leads[key]...)
	case w.kind == createLead:
		dst = appendInt(dst, call+`"lead__create","arguments":{"contact_name":"A contact","title":"Lead `, key)
	case t.name == toolboxTarget:
		dst = w.appendStatement(append(dst, call+`"execute_sql","arguments":{"sql":"`...), key)
	default:
		dst = w.appendStatement(append(dst, call+`"query","arguments":{"intent":"Measure speed","sql":"`...), key)
	}
	return append(dst, `"}}`...)
}

// appendProof adds bytes that only a successful answer holds: for a statement,
// the start of its last row. Rows come as JSON inside a string, hence the escapes.
func (w workload) appendProof(dst []byte, t *target, key int) []byte {
	switch w.kind {
	case selectRows:
		return append(appendInt(dst, `{\"aid\":`, key+w.rows-1), ',')
	case getLead:
		return append(append(dst, `{\"id\":\"`...), t.leads[key]...)
	case listTools:
		return append(dst, `"tools":[{`...)
	case updateRows:
		return appendInt(dst, `\"rowCount\":`, w.rows)
	case previewRows:
		return append(dst, "approval_required"...)
	default:
		return append(dst, `{\"status\":\"ok\"`...)
	}
}

// createLeads makes the records that get and list read. A lead's key is its
// place in t.leads.
func createLeads(ctx context.Context, t *target) error {
	s, err := openSession(ctx, t)
	if err != nil {
		return err
	}
	defer s.close()
	for key := range leadCount {
		answer, err := s.call(workload{kind: createLead}, key)
		if err != nil {
			return err
		}
		created, err := decodeValue[lead](answer)
		if err != nil {
			return err
		}
		t.leads = append(t.leads, created.ID)
	}
	return nil
}
