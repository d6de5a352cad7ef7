package trail

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

// The result is a setting, so that replicas share it, and it can't be forged.
const checkSetting = "audit check"

// A ChainCheck is the result of verifying the chain.
type ChainCheck struct {
	// At is zero if the chain was never checked.
	At time.Time `json:"at"`

	// Verified counts the rows that verified. Through is the newest row at the start.
	// The JSON names are those of stored checks.
	Verified int64  `json:"sound"`
	Through  string `json:"through"`

	// Problem names the row where the chain breaks, if it does.
	Problem string `json:"problem"`

	// Running is set while this process makes a newer check.
	Running bool `json:"-"`
}

// LastCheck returns the last finished check, of any replica.
func (t *Trail) LastCheck(ctx context.Context) (ChainCheck, error) {
	t.mu.Lock()
	c := ChainCheck{Running: t.checking != nil}
	t.mu.Unlock()
	stored, err := t.store.Setting(ctx, checkSetting)
	if errors.Is(err, store.ErrNotFound) {
		return c, nil
	}
	if err == nil {
		err = json.Unmarshal(stored, &c)
	}
	return c, err
}

// VerifyChain has Run verify the chain, unless it is at it, and waits a while for that.
func (t *Trail) VerifyChain(ctx context.Context, timeout time.Duration) {
	t.mu.Lock()
	if t.checking == nil {
		t.checking = make(chan struct{})
		t.checks <- struct{}{}
	}
	done := t.checking
	t.mu.Unlock()
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(timeout):
	}
}

func (t *Trail) verifyAndSave(ctx context.Context) error {
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		close(t.checking)
		t.checking = nil
	}()
	c := ChainCheck{At: t.store.Now()}
	err := t.store.QueryRow(ctx, `SELECT COALESCE(max(id), '') FROM audit`).Scan(&c.Through)
	if err == nil {
		c.Verified, err = t.store.VerifyChain(ctx, nil)
	}
	if broken, ok := errors.AsType[*store.BrokenChainError](err); ok {
		c.Problem = broken.Problem
		t.log.Error("the audit chain is broken", "problem", c.Problem)
	} else if err != nil {
		return err
	}
	encoded, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return t.store.Write(ctx, func(tx *store.Tx) error { return tx.SetSetting(ctx, checkSetting, encoded) })
}
