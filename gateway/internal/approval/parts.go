package approval

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/gateway/internal/effectrows"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// An effect's rows and evidence may have tens of megabytes, so they are sealed in
// parts, apart from the plan. Full batches of parts commit ahead of the plan, which
// keeps both memory and each transaction small. The last batch commits with it.
const (
	partBytes  = 256 << 10
	batchBytes = 4 << 20

	// stagingTime is how long parts may wait for their plan.
	stagingTime = time.Hour
)

type partKind string

const (
	rowsPart     partKind = "rows"
	evidencePart partKind = "evidence"
)

func partPlace(partsID string, kind partKind, start int) string {
	return fmt.Sprintf("plan parts/%s/%s/%d", partsID, kind, start)
}

// A storedRow is one line of a part. Table is a position in the effect's Tables.
type storedRow struct {
	Table   int       `json:"t"`
	Before  []*string `json:"b,omitzero"`
	After   []*string `json:"a,omitzero"`
	Changed []int     `json:"c,omitempty"`
}

type sealedPart struct {
	kind    partKind
	start   int
	content []byte
}

// A partWriter stores the parts of one effect.
type partWriter struct {
	store *store.Store

	// id is empty until there is a part.
	id string

	batch      []sealedPart
	batchBytes int
	committed  bool
}

func (w *partWriter) addRows(ctx context.Context, effect *tool.Effect) (count int, err error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	start := 0
	for i, table := range effect.Tables {
		if table.Rows == nil {
			continue
		}
		for row := range table.Rows {
			if err := (effectrows.Row{Table: &table, RowChange: row}).Check(); err != nil {
				return 0, err
			}
			_ = encoder.Encode(storedRow{i, row.Before, row.After, row.Changed}) // it has only text and numbers
			if count++; lines.Len() < partBytes {
				continue
			}
			if err := w.add(ctx, rowsPart, start, lines.Bytes()); err != nil {
				return 0, err
			}
			lines.Reset()
			start = count
		}
	}
	return count, w.add(ctx, rowsPart, start, lines.Bytes())
}

func (w *partWriter) addEvidence(ctx context.Context, evidence []byte) error {
	for start := 0; start < len(evidence); start += partBytes {
		if err := w.add(ctx, evidencePart, start, evidence[start:min(start+partBytes, len(evidence))]); err != nil {
			return err
		}
	}
	return nil
}

func (w *partWriter) add(ctx context.Context, kind partKind, start int, plain []byte) error {
	if len(plain) == 0 {
		return nil
	}
	if w.id == "" {
		w.id = ulid.MustNew(ulid.Timestamp(w.store.Now()), rand.Reader).String()
	}
	w.batch = append(w.batch, sealedPart{kind, start, w.store.Seal(plain, partPlace(w.id, kind, start))})
	if w.batchBytes += len(plain); w.batchBytes < batchBytes {
		return nil
	}
	w.committed = true
	return w.store.Write(ctx, func(tx *store.Tx) error { return w.flush(ctx, tx) })
}

func (w *partWriter) flush(ctx context.Context, tx *store.Tx) error {
	for _, part := range w.batch {
		_, err := tx.Exec(ctx, `INSERT INTO plan_parts (parts_id, kind, start, content) VALUES ($1, $2, $3, $4)`,
			w.id, string(part.kind), part.start, part.content)
		if err != nil {
			return err
		}
	}
	w.batch, w.batchBytes = nil, 0
	return nil
}

// discard deletes the parts of an effect that no plan took, unless the cause leaves
// that in doubt. Sweep finds what stays.
func (w *partWriter) discard(ctx context.Context, cause error) {
	if w.committed && !errors.Is(cause, store.ErrUncertain) {
		_, _ = w.store.Exec(context.WithoutCancel(ctx), `DELETE FROM plan_parts WHERE parts_id = $1`, w.id)
	}
}

// readPart returns the part that has a position, and where it starts. A part that
// is gone is ErrMoved: its plan has ended or has had its trial since it was read.
func (s *PlanStore) readPart(ctx context.Context, p *Plan, kind partKind, position int) (start int, plain []byte, err error) {
	var sealed []byte
	err = s.Store.QueryRow(ctx, `SELECT start, content FROM plan_parts WHERE parts_id = $1 AND kind = $2 AND start <= $3 ORDER BY start DESC LIMIT 1`,
		p.partsID, string(kind), position).Scan(&start, &sealed)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil, ErrMoved
	} else if err != nil {
		return 0, nil, err
	}
	plain, err = s.Store.Unseal(sealed, partPlace(p.partsID, kind, start))
	return start, plain, err
}

func errMissingPart(p *Plan, kind partKind) error {
	return fmt.Errorf("the store lacks a part of the %s of the plan %s", kind, p.ID)
}

func (s *PlanStore) eachStoredRow(ctx context.Context, p *Plan, rows span, each func(effectrows.Row) error) error {
	const copies = 4 // sealed, plain, decoded and encoded
	claim := tool.MemoryOf(ctx)
	var lines []byte
	release := func() {
		claim.Release(copies * len(lines))
		lines = nil
	}
	defer release()
	for next := rows.start; next < rows.end; release() {
		var position int
		err := claim.Gather(ctx, func(grow func(int) bool) error {
			start, part, err := s.readPart(ctx, p, rowsPart, next)
			if grow(copies * len(part)) {
				position, lines = start, part
			}
			return err
		})
		if err != nil {
			return err
		}
		first := next
		for line := range bytes.Lines(lines) {
			if position++; position <= first || position > rows.end {
				continue
			}
			var row storedRow
			if err := json.Unmarshal(line, &row); err != nil {
				return err
			}
			change := tool.RowChange{Before: row.Before, After: row.After, Changed: row.Changed}
			if err := each(effectrows.Row{Table: &p.Effect.Tables[row.Table], RowChange: change}); err != nil {
				return err
			}
			next++
		}
		if next == first {
			return errMissingPart(p, rowsPart)
		}
	}
	return nil
}

// Consent returns what a run of a waiting plan is held to, or ErrMoved.
func (s *PlanStore) Consent(ctx context.Context, p *Plan, approver string) (*tool.Approval, error) {
	effect := *p.Effect
	effect.Witness = string(p.Call.Witness)
	if p.evidenceBytes > 0 {
		if err := tool.MemoryOf(ctx).Reserve(ctx, p.evidenceBytes); err != nil {
			return nil, err
		}
		effect.Evidence = make([]byte, 0, p.evidenceBytes)
	}
	for len(effect.Evidence) < p.evidenceBytes {
		start, part, err := s.readPart(ctx, p, evidencePart, len(effect.Evidence))
		if err != nil {
			return nil, err
		}
		if start != len(effect.Evidence) {
			return nil, errMissingPart(p, evidencePart)
		}
		effect.Evidence = append(effect.Evidence, part...)
	}
	return &tool.Approval{Approver: approver, Witness: effect.Witness, Effect: &effect}, nil
}

const deletePartsOfKind = `DELETE FROM plan_parts WHERE parts_id = $1 AND kind = $2`

func deleteEvidence(ctx context.Context, tx *store.Tx, p *Plan) (err error) {
	if p.evidenceBytes > 0 {
		_, err = tx.Exec(ctx, deletePartsOfKind, p.partsID, string(evidencePart))
	}
	return err
}

func deleteParts(ctx context.Context, tx *store.Tx, p *Plan) error {
	if _, err := tx.Exec(ctx, `DELETE FROM plan_parts WHERE parts_id = $1`, p.partsID); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `UPDATE plans SET parts_id = '' WHERE id = $1`, p.ID)
	return err
}

// sweepParts deletes the evidence of plans that lapsed, and the parts that have no
// plan. Each effect has a transaction of its own, as it may be large.
func (s *PlanStore) sweepParts(ctx context.Context) error {
	var staged ulid.ULID
	if err := staged.SetTime(ulid.Timestamp(s.Store.Now().Add(-stagingTime))); err != nil {
		return err
	}
	type unused struct{ id, kind string }
	found, err := store.Collect(ctx, s.Store, func(row store.Row) (u unused, err error) {
		err = row.Scan(&u.id, &u.kind)
		return u, err
	}, `SELECT DISTINCT t.parts_id, t.kind FROM plan_parts t LEFT JOIN plans p ON p.parts_id = t.parts_id
		WHERE p.id IS NULL AND t.parts_id < $1 OR p.ended_at <> 0 AND t.kind = $2 LIMIT 1000`, staged.String(), string(evidencePart))
	if err != nil {
		return err
	}
	for _, u := range found {
		if _, err := s.Store.Exec(ctx, deletePartsOfKind, u.id, u.kind); err != nil {
			return err
		}
	}
	return nil
}
