// Package durable writes files that a crash leaves whole or absent.
package durable

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// TempPattern names files that are safe to delete once no command runs.
const TempPattern = ".gatehouse-tmp-*"

// Write makes a file appear whole or not at all, with mode 0600.
func Write(path string, write func(io.Writer) error) error {
	temp, err := WriteBeside(path, write)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp) }() // gone after the rename
	return Rename(temp, path)
}

// WriteBeside makes a private file in the folder of path, and returns its name.
func WriteBeside(path string, write func(io.Writer) error) (string, error) {
	f, err := os.CreateTemp(filepath.Dir(path), TempPattern)
	if err != nil {
		return "", err
	}
	if err := errors.Join(write(f), f.Sync(), f.Close()); err != nil {
		return "", errors.Join(err, os.Remove(f.Name()))
	}
	return f.Name(), nil
}

// Rename returns once the new name is on disk.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
