package child

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

var errNotFound = errors.New("the program is not on PATH")

// find searches the program's PATH, where exec.LookPath would search the gateway's.
func find(program string, env []string) (string, error) {
	if filepath.IsAbs(program) {
		return program, nil
	}
	for _, variable := range env {
		folders, isPath := strings.CutPrefix(variable, "PATH=")
		if !isPath {
			continue
		}
		for _, folder := range filepath.SplitList(folders) {
			if found, err := exec.LookPath(filepath.Join(folder, program)); err == nil && filepath.IsAbs(folder) {
				return found, nil
			}
		}
	}
	return "", errNotFound
}

// keepDescriptors marks every open file close-on-exec. Go does so for those that
// it opens, but not for those that the gateway has inherited or that C has opened.
func keepDescriptors() error {
	open, err := os.ReadDir("/dev/fd")
	if err != nil {
		return fmt.Errorf("listing the gateway's open files: %w", err)
	}
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	return nil
}
