package store

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
)

// owedSetting holds the records that a full Postgres store had no room for.
const owedSetting = "owed_records"

// records are the rows that a change adds in place of those that it deletes.
type records struct {
	Events []owedEvent `json:"events,omitempty"`

	// Callers are people whose agents have made a call, which stays true without its rows.
	Callers []string `json:"callers,omitempty"`
}

type owedEvent struct {
	Type    EventType       `json:"type"`
	User    string          `json:"user"`
	Tool    string          `json:"tool"`
	Payload json.RawMessage `json:"payload"`
}

func (r *records) audit(e *Event) {
	r.Events = append(r.Events, owedEvent{Type: e.Type, User: e.User, Tool: e.Tool, Payload: e.Payload})
}

func (r *records) write(ctx context.Context, tx *Tx) error {
	for _, e := range r.Events {
		tx.Audit(&Event{Type: e.Type, User: e.User, Tool: e.Tool, Payload: e.Payload})
	}
	for _, user := range r.Callers {
		if _, err := tx.Exec(ctx, `INSERT INTO deleted_callers (user_name) VALUES ($1) ON CONFLICT DO NOTHING`, user); err != nil {
			return err
		}
	}
	return nil
}

// mend commits a change that frees room together with its records, also on a full disk.
// change may run twice.
//
// Postgres uses the room of deleted rows only after their commit and a VACUUM. So if the
// records don't fit, the change commits with a note of them, for writeOwed.
func (s *Store) mend(ctx context.Context, change func(*Tx, *records) error) error {
	ctx = Essential(ctx)
	recorded := func(tx *Tx) error {
		var r records
		if err := change(tx, &r); err != nil {
			return err
		}
		return r.write(ctx, tx)
	}
	err := s.Write(ctx, recorded)
	if !isFull(err) {
		return err
	}
	if s.dialect == SQLite {
		// A quota does not show in the free room.
		s.room.files.Release()
		s.room.checkpoint(ctx, "RESTART", essentialReaderWait)
		return s.Write(ctx, recorded)
	}
	return s.Write(ctx, func(tx *Tx) error {
		owed, err := decodeOwed(tx.Setting(ctx, owedSetting))
		if err == nil {
			err = change(tx, &owed)
		}
		if err != nil {
			return err
		}
		return tx.setOwed(ctx, owed)
	})
}

func (s *Store) owes(ctx context.Context) (bool, error) {
	owed, err := decodeOwed(s.Setting(ctx, owedSetting))
	return len(owed.Events)+len(owed.Callers) > 0, err
}

// writeOwed writes the records that mend has noted. It also makes the note's row, ahead
// of need: an update finds room where an insert does not.
func (s *Store) writeOwed(ctx context.Context) error {
	if note, err := s.Setting(ctx, owedSetting); err == nil && string(note) == "{}" {
		return nil
	}
	err := s.writeOwedPart(ctx, true)
	if isFull(err) {
		// The audit table may have room while no other has.
		return errors.Join(err, s.writeOwedPart(ctx, false))
	}
	return err
}

func (s *Store) writeOwedPart(ctx context.Context, withCallers bool) error {
	return s.Write(ctx, func(tx *Tx) error {
		owed, err := decodeOwed(tx.Setting(ctx, owedSetting))
		if err != nil {
			return err
		}
		var left records
		if !withCallers {
			left.Callers, owed.Callers = owed.Callers, nil
		}
		if err := owed.write(ctx, tx); err != nil {
			return err
		}
		return tx.setOwed(ctx, left)
	})
}

func decodeOwed(note []byte, err error) (owed records, _ error) {
	if errors.Is(err, ErrNotFound) {
		return owed, nil
	} else if err != nil {
		return owed, err
	}
	err = json.Unmarshal(note, &owed)
	return owed, err
}

func (t *Tx) setOwed(ctx context.Context, owed records) error {
	slices.Sort(owed.Callers)
	owed.Callers = slices.Compact(owed.Callers)
	note, err := json.Marshal(owed)
	if err != nil {
		return err
	}
	updated, err := t.Exec(ctx, `UPDATE settings SET value = $2 WHERE name = $1`, owedSetting, t.store.Seal(note, "settings/"+owedSetting))
	if err != nil || updated > 0 {
		return err
	}
	return t.SetSetting(ctx, owedSetting, note)
}
