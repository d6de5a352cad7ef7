package disk

import (
	"errors"
	"os"
	"syscall"
)

// Release gives the reserve's room to the store. The empty file stays, to say
// that it is to be filled again.
func (f Files) Release() {
	if file, err := f.openReserve(0); err == nil {
		// If this fails, the write that needs the room reports the full disk.
		_ = errors.Join(file.Truncate(0), file.Close())
	}
}

// Refill brings the reserve as near to its size as the disk allows, and makes
// the file only if create is set. A store works without it, so nothing is reported.
func (f Files) Refill(r Room, create bool) {
	want := min(r.FullReserve, r.Reserved+r.Free)
	if r.HasReserve && want == r.Reserved || !r.HasReserve && !create {
		return
	}
	file, err := f.openReserve(os.O_CREATE)
	if err != nil {
		return
	}
	if want <= r.Reserved {
		err = file.Truncate(want)
	} else {
		err = allocate(file, r.Reserved, want)
	}
	_ = errors.Join(err, f.shareOwner(file), file.Close())
}

func (f Files) openReserve(flags int) (*os.File, error) {
	return os.OpenFile(f.reserve, os.O_WRONLY|syscall.O_NOFOLLOW|flags, 0o600)
}

// shareOwner keeps a command that root runs from taking the reserve from the server.
func (f Files) shareOwner(reserve *os.File) error {
	var main syscall.Stat_t
	if err := syscall.Stat(f.main, &main); err != nil || os.Geteuid() != 0 {
		return err
	}
	return reserve.Chown(int(main.Uid), int(main.Gid))
}

func writeZeros(file *os.File, from, to int64) error {
	_, err := file.WriteAt(make([]byte, to-from), from)
	return err
}
