// Package disk measures the room that a SQLite store has, and holds some of it
// in a file beside the store, to be given up when the disk is full.
package disk

import (
	"math"
	"os"
	"path/filepath"
	"syscall"
)

const (
	// ReserveSuffix follows the store's name in that of its reserve.
	ReserveSuffix = ".reserve"

	// reserveBytes covers a checkpoint of the write-ahead log at its usual 4 MiB.
	// A small disk gives an eighth of itself instead.
	reserveBytes = 5 << 20
	reserveShare = 8

	// ampleBytes is more than a transaction needs.
	ampleBytes = 256 << 20

	// unlimited leaves room to add sizes to it.
	unlimited = math.MaxInt64 / 4
)

// Files are those of one store. Any process on the store may use them at any time.
type Files struct{ main, wal, reserve string }

// Of follows links, as SQLite does to place its write-ahead log.
func Of(path string) Files {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return Files{main: path, wal: path + "-wal", reserve: path + ReserveSuffix}
}

// Room is in bytes. What the system does not tell counts as unlimited.
type Room struct {
	// Free is on the file system, and FileLimit is this process's limit for one file.
	Free, FileLimit int64

	// largest is the size of the larger file. It is measured only under a limit.
	largest int64

	// Reserved is what the reserve holds, and FullReserve what it should.
	Reserved, FullReserve int64
	HasReserve            bool
}

// Ample reports that no write needs to mind the room.
func (r Room) Ample() bool { return min(r.Free, r.FileLimit-r.largest) >= ampleBytes }

// Unreserved is what is free once the reserve is whole. It may be negative.
func (r Room) Unreserved() int64 {
	if !r.HasReserve {
		return r.Free
	}
	return r.Free + r.Reserved - r.FullReserve
}

// Room takes three system calls, and two more under a file size limit.
func (f Files) Room() Room {
	r, total := Room{Free: unlimited, FileLimit: unlimited}, int64(unlimited)
	var fs syscall.Statfs_t
	if syscall.Statfs(f.main, &fs) == nil && fs.Blocks > 0 {
		r.Free, total = bytes(fs.Bavail, blockSize(&fs)), bytes(fs.Blocks, blockSize(&fs))
	}
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit) == nil {
		r.FileLimit = bytes(limit.Cur, 1)
	}
	if r.FileLimit != unlimited {
		r.largest = max(f.MainSize(), f.WALSize())
	}
	r.FullReserve = min(reserveBytes, min(total, r.FileLimit)/reserveShare)
	if info, err := os.Lstat(f.reserve); err == nil {
		r.Reserved, r.HasReserve = info.Size(), true
	}
	return r
}

func bytes(blocks uint64, size int64) int64 {
	if size <= 0 || blocks > uint64(unlimited/size) {
		return unlimited
	}
	return int64(blocks) * size
}

// MainSize is that of the store's file, without the pages that only its log has.
func (f Files) MainSize() int64 { return size(f.main) }

// WALSize is that of the write-ahead log.
func (f Files) WALSize() int64 { return size(f.wal) }

func size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
