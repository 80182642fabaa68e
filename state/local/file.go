package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/crowdstream/crowdstream/internal/disk"
)

// lockWait lets a process that was just killed give up its locks.
const lockWait = 500 * time.Millisecond

// file is a bbolt database that can be replaced by a copy while it is in use.
type file struct {
	path string
	// lock outlasts bbolt's own, which goes with each file that is replaced.
	lock *flock.Flock
	// writing is held by a write or a copy, and open for reading by whatever uses db.
	writing sync.Mutex
	open    sync.RWMutex
	db      *bbolt.DB
}

func openFile(path string) (*file, error) {
	f := &file{path: path, lock: flock.New(path + ".lock")}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	_, err := f.lock.TryLockContext(ctx, lockWait/10)
	if errors.Is(err, context.DeadlineExceeded) {
		err = ErrLocked
	}
	if err == nil {
		err = errors.Join(f.dropCopy(), f.reopen())
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func openBolt(path string) (*bbolt.DB, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, FreelistType: bbolt.FreelistMapType, NoFreelistSync: true})
	if errors.Is(err, bolterrors.ErrTimeout) {
		err = ErrLocked
	}
	return db, err
}

func (f *file) reopen() error {
	db, err := openBolt(f.path)
	if err != nil {
		return err
	}
	f.db = db
	return disk.SyncFolder(filepath.Dir(f.path))
}

func (f *file) View(read func(*bbolt.Tx) error) error {
	f.open.RLock()
	defer f.open.RUnlock()
	return f.db.View(read)
}

func (f *file) Update(write func(*bbolt.Tx) error) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	return f.db.Update(write)
}

func (f *file) Close() (err error) {
	f.writing.Lock()
	defer f.writing.Unlock()
	if f.db != nil {
		err = f.db.Close()
	}
	return errors.Join(err, f.lock.Close())
}

func (f *file) copyPath() string { return f.path + ".tmp" }

func (f *file) dropCopy() error {
	if err := os.Remove(f.copyPath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// rewrite puts a new file with the same entries, after an edit, in place of the old one. Writes
// wait meanwhile, and reads go on. A crash leaves one file or the other.
func (f *file) rewrite(edit func(*bbolt.Tx) error) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	if err := f.copy(edit); err != nil {
		return errors.Join(err, f.dropCopy())
	}
	f.open.Lock()
	defer f.open.Unlock()
	// Windows renames nothing over an open file.
	return errors.Join(f.db.Close(), os.Rename(f.copyPath(), f.path), f.dropCopy(), f.reopen())
}

func (f *file) copy(edit func(*bbolt.Tx) error) error {
	const transactionBytes = 16 << 20
	db, err := openBolt(f.copyPath())
	if err != nil {
		return err
	}
	db.NoSync = true
	if err = bbolt.Compact(db, f.db, transactionBytes); err == nil {
		err = db.Update(edit)
	}
	return errors.Join(err, db.Sync(), db.Close())
}
