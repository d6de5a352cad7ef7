package history

import (
	"context"
	"errors"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
)

// A page ends after pageEntries, or with the entry that takes it past pageBytes.
const (
	pageEntries = 20
	pageBytes   = 256 << 10
)

var errPageFull = errors.New("the page is full")

// A Page is some entries of one record, newest first.
type Page struct {
	Entries []Entry

	// More says that older ones follow.
	More bool

	size int
}

func (p *Page) add(e Entry) error {
	if p.More = len(p.Entries) == pageEntries || p.size > pageBytes; p.More {
		return errPageFull
	}
	p.Entries, p.size = append(p.Entries, e), p.size+e.size
	return nil
}

// Page reads the entries below a version. now is the record, or has only its id if
// it is deleted. A line has those entries of its record that name it, with only its
// own Change.
func (l Log) Page(ctx context.Context, m *model.Model, now model.Record, below int64) (p Page, err error) {
	c := record.Change{Model: m, After: now}
	for found := true; found && err == nil; {
		found = false
		err = l.entries(ctx, l.Store, `h.record_id = $1 AND h.model = $2 AND h.version < $3 ORDER BY h.version DESC LIMIT $4`,
			[]any{c.OwnerID(), m.Owner().Name, below, pageEntries + 1}, func(e Entry) error {
				found, below = true, e.Version
				if m.Parent == nil {
					return p.add(e)
				}
				if i := slices.IndexFunc(e.Changes, func(line record.Change) bool { return line.ID() == c.ID() }); i >= 0 {
					e.Changes, e.Verb = e.Changes[i:i+1], e.Changes[i].Verb()
					return p.add(e)
				}
				return nil
			})
	}
	if err == nil && m.Parent == nil && below > 1 {
		err = l.addImport(ctx, &p, c)
	}
	if errors.Is(err, errPageFull) {
		return p, nil
	}
	return p, err
}

// addImport ends a page with the import that made the record, if one did. What it was
// made with is what its first write found, or what it still has.
func (l Log) addImport(ctx context.Context, p *Page, now record.Change) error {
	first, err := l.end(ctx, l.Store, now.Model, now.ID(), "ASC")
	if err != nil {
		return err
	}
	stage, err := record.StageOf(ctx, l.Store, now.Model, now.ID())
	if stage == 0 && len(first.Changes) > 0 {
		stage = first.Changes[0].Stage
	}
	if stage == 0 || err != nil {
		return err
	}
	w, err := Find(ctx, l.Store, ImportID(stage))
	if errors.Is(err, store.ErrNotFound) { // it is older than the history
		return nil
	} else if err != nil {
		return err
	}
	e := Entry{Write: w, Version: 1, Verb: tool.Creates}
	if now.After[model.Version] == e.Version {
		e.Changes = []record.Change{now}
	} else if len(first.Changes) > 0 {
		e.Changes = []record.Change{{Model: now.Model, After: first.Changes[0].Before}}
	}
	return p.add(e)
}

// Last is the newest entry of a record that is no line. Its Version is 0 if there is none.
func (l Log) Last(ctx context.Context, r store.Reader, m *model.Model, id string) (Entry, error) {
	return l.end(ctx, r, m, id, "DESC")
}

func (l Log) end(ctx context.Context, r store.Reader, m *model.Model, id, direction string) (found Entry, err error) {
	if !record.Storable(id) {
		return found, nil
	}
	err = l.entries(ctx, r, `h.record_id = $1 AND h.model = $2 ORDER BY h.version `+direction+` LIMIT 1`, []any{id, m.Name}, func(e Entry) error {
		found = e
		return nil
	})
	return found, err
}
