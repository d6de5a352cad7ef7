package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gatehouse/gatehouse/store"
)

// checkStore returns nil if there is no store to read.
func (e *checker) checkStore(ctx context.Context) *store.Store {
	const check = "store"
	st, err := store.OpenExisting(ctx, store.Config{URL: e.DB, SecretKey: e.SecretKey})
	if errors.Is(err, store.ErrNoStore) {
		e.warn(check, err.Error(), "`gatehouse serve` creates it. If you have one, correct the address.")
		return nil
	} else if err != nil {
		e.fail(check, err.Error(), "Check GATEHOUSE_DB and the key. If the store is lost, use `gatehouse restore`.")
		return nil
	}
	c, err := st.Condition(ctx)
	broken, isBroken := errors.AsType[*store.BrokenChainError](err)
	if err != nil && !isBroken {
		e.fail(check, err.Error(), "If the store is damaged, use `gatehouse restore`.")
		return st
	}
	e.pass(check, "it has format %d, and the key opens it", c.Format)
	if c.Format < c.NewestFormat {
		e.warn(check, fmt.Sprintf("the next start migrates it to format %d, with no way back", c.NewestFormat), "Run `gatehouse backup` first.")
	}
	for _, path := range []string{c.File, c.KeyFile} {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
			e.warn(check, "other users have access to "+path, "Run `chmod 600` on it.")
		}
	}
	if c.File != "" {
		e.checkDisk(c.File)
	}
	if isBroken {
		e.fail("audit chain", broken.Problem, "Keep a backup as evidence, run `gatehouse audit verify`, and find out who can write to the store.")
	} else {
		e.pass("audit chain", "its ends and newest rows are sound; `gatehouse audit verify` checks all %d", c.AuditRows)
	}
	if c.Format >= cursorFormat {
		e.checkAuditExport(ctx, st)
	}
	return st
}

func (e *checker) checkDisk(path string) {
	const (
		check  = "disk"
		remedy = "Free some space, set GATEHOUSE_AUDIT_RETENTION, or call DELETE /audit/before: both work on a full disk."
		least  = 64 << 20
	)
	var disk syscall.Statfs_t
	info, err := os.Stat(path)
	if err := errors.Join(err, syscall.Statfs(filepath.Dir(path), &disk)); err != nil {
		e.warn(check, err.Error(), "Check the free space by hand.")
		return
	}
	free := disk.Bavail * uint64(disk.Bsize)
	state := fmt.Sprintf("%d MiB are free, and the store has %d MiB", free>>20, info.Size()>>20)
	switch {
	case free < least:
		e.fail(check, state+": calls stop when their audit rows can't be written", remedy)
	case free < 2*uint64(info.Size()):
		e.warn(check, state+": a backup or restore needs room for a copy", remedy)
	default:
		e.pass(check, "%s", state)
	}
}
