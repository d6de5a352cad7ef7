package main

import (
	"os"
	"sync"
)

const bareLogBytes = 4 << 20

// A bareLog gives all records that wait one fsync. Like a write-ahead log it
// writes over old blocks, as a file that grows costs a second write of the disk.
type bareLog struct {
	mu   sync.Mutex
	open *bareGroup

	// turn is held for a commit.
	turn   sync.Mutex
	file   *os.File
	offset int64
}

type bareGroup struct {
	records []byte
	done    chan struct{}
	err     error
}

func openBareLog(path string) (*bareLog, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	// Linux caches one large write in large pages, and each is then slow to write to.
	page := make([]byte, os.Getpagesize())
	for range bareLogBytes / len(page) {
		if _, err := file.Write(page); err != nil {
			return nil, err
		}
	}
	return &bareLog{file: file}, file.Sync()
}

// commit returns once the record is on disk. The first caller of a group commits for all.
func (l *bareLog) commit(record []byte) error {
	l.mu.Lock()
	first := l.open == nil
	if first {
		l.open = &bareGroup{done: make(chan struct{})}
	}
	group := l.open
	group.records = append(group.records, record...)
	l.mu.Unlock()
	if first {
		l.write(group)
	}
	<-group.done
	return group.err
}

func (l *bareLog) write(group *bareGroup) {
	defer close(group.done)
	l.turn.Lock()
	defer l.turn.Unlock()
	l.mu.Lock()
	l.open = nil
	l.mu.Unlock()
	if l.offset+int64(len(group.records)) > bareLogBytes {
		l.offset = 0
	}
	if _, group.err = l.file.WriteAt(group.records, l.offset); group.err == nil {
		group.err = l.file.Sync()
	}
	l.offset += int64(len(group.records))
}
