package store

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// tempPattern names files that are safe to delete once no command runs.
const tempPattern = ".gatehouse-tmp-*"

// writeDurably makes a file appear whole or not at all, with mode 0600.
func writeDurably(path string, write func(io.Writer) error) error {
	temp, err := writeBeside(path, write)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp) }() // gone after the rename
	return renameDurably(temp, path)
}

// writeBeside makes a private file in the folder of path, and returns its name.
func writeBeside(path string, write func(io.Writer) error) (string, error) {
	f, err := os.CreateTemp(filepath.Dir(path), tempPattern)
	if err != nil {
		return "", err
	}
	if err := errors.Join(write(f), f.Sync(), f.Close()); err != nil {
		return "", errors.Join(err, os.Remove(f.Name()))
	}
	return f.Name(), nil
}

func renameDurably(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
