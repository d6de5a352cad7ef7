//go:build !linux

package disk

import (
	"os"
	"syscall"
)

func blockSize(fs *syscall.Statfs_t) int64 { return int64(fs.Bsize) }

func allocate(file *os.File, from, to int64) error { return writeZeros(file, from, to) }
