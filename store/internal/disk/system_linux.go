package disk

import (
	"errors"
	"os"
	"syscall"
)

func blockSize(fs *syscall.Statfs_t) int64 { return fs.Frsize }

func allocate(file *os.File, from, to int64) error {
	err := syscall.Fallocate(int(file.Fd()), 0, 0, to)
	if errors.Is(err, errors.ErrUnsupported) {
		return writeZeros(file, from, to)
	}
	return err
}
