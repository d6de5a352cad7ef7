package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/admin"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/store"
)

const policySetting = "sql.policy"

// Where a stored policy came from.
const (
	sourceFile  = "file"
	sourceAdmin = "admin_endpoint"
)

// A storedPolicy is the team's policy. A nil one means that there is none.
type storedPolicy struct {
	Text      string `json:"text"`
	Hash      string `json:"hash"`
	Source    string `json:"source"`
	AppliedAt int64  `json:"applied_at"`

	// FileHash is that of the file applied last. It outlasts a posted policy,
	// so that a restart with the same file doesn't undo the post.
	FileHash string `json:"file_hash"`
}

// text is never empty for a policy that exists, even one with no rules.
func (s *storedPolicy) text() string {
	if s == nil {
		return ""
	}
	return s.Text + "\n"
}

func (s *storedPolicy) appliedAt() string {
	return time.UnixMilli(s.AppliedAt).UTC().Format("2006-01-02T15:04:05.000Z")
}

type settingReader interface {
	Setting(ctx context.Context, name string) ([]byte, error)
}

func readStored(ctx context.Context, from settingReader) (*storedPolicy, error) {
	value, err := from.Setting(ctx, policySetting)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	stored := new(storedPolicy)
	if err == nil {
		err = json.Unmarshal(value, stored)
	}
	if err != nil {
		return nil, fmt.Errorf("read the stored SQL policy: %w", err)
	}
	return stored, nil
}

func (p *Provider) storeFile(ctx context.Context) error {
	return p.store.Write(store.Essential(ctx), func(tx *store.Tx) error {
		before, err := readStored(ctx, tx)
		if err != nil || before != nil && before.FileHash == p.own.Hash {
			return err
		}
		_, err = p.replaceStored(ctx, tx, before, p.own, sourceFile)
		return err
	})
}

// storePosted merges inside the transaction, so that of two posts to different
// replicas neither loses the other's sections.
func (p *Provider) storePosted(ctx context.Context, text []byte) (stored *storedPolicy, kept []string, err error) {
	err = p.store.Write(ctx, func(tx *store.Tx) error {
		before, err := readStored(ctx, tx)
		if err != nil {
			return err
		}
		var file *policy.File
		if file, kept, err = p.merge(before, text); err != nil {
			return admin.BadRequest(err.Error())
		}
		stored, err = p.replaceStored(ctx, tx, before, file, sourceAdmin)
		return err
	})
	return stored, kept, err
}

func (p *Provider) merge(before *storedPolicy, text []byte) (_ *policy.File, kept []string, _ error) {
	base, err := p.fileOf(before)
	if err != nil {
		return nil, nil, fmt.Errorf("this process can't load the stored policy, so post to one that can, or restart with a changed policy file: %w", err)
	}
	file, err := base.Merge(text, p.cfg.Getenv)
	if err != nil {
		return nil, nil, err
	}
	return file, base.Kept(text), p.checkURLs(file)
}

func (p *Provider) replaceStored(ctx context.Context, tx *store.Tx, before *storedPolicy, file *policy.File, source string) (*storedPolicy, error) {
	if before == nil {
		before = &storedPolicy{}
	}
	stored := &storedPolicy{
		Text: string(file.Text), Hash: file.Hash, Source: source,
		AppliedAt: p.store.Now().UnixMilli(), FileHash: before.FileHash,
	}
	if source == sourceFile {
		stored.FileHash = file.Hash
	}
	value, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	rules, err := file.Redacted()
	if err != nil {
		return nil, fmt.Errorf("describe the policy for the audit log: %w", err)
	}
	event := store.NewEvent(store.PolicyReloaded, "", struct {
		Source       string          `json:"source"`
		Hash         string          `json:"policy_hash"`
		PreviousHash string          `json:"previous_hash,omitempty"`
		Policy       json.RawMessage `json:"policy"`
	}{source, file.Hash, before.Hash, rules})
	event.Tenant = p.cfg.Tenant
	tx.Audit(event)
	tx.Invalidate()
	return stored, tx.SetSetting(ctx, policySetting, value)
}

// PolicyAtStart returns the policy that a server would enforce if it started
// now with this file, or with nil for none. It stores nothing.
func PolicyAtStart(ctx context.Context, st *store.Store, file *policy.File, getenv func(string) string) (*policy.File, error) {
	stored, err := readStored(ctx, st)
	if err != nil || stored == nil || file != nil && file.Hash != stored.FileHash {
		return file, err
	}
	return policy.Parse([]byte(stored.Text), getenv)
}
