package testkit

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// EachFile visits the files under a folder, which a running program may be changing.
func EachFile(t testing.TB, dir string, visit func(path string, data []byte)) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			if data, err = os.ReadFile(path); err == nil {
				visit(path, data)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
}

// FilesWith returns the files under a folder that hold the text.
func FilesWith(t testing.TB, dir, text string) (paths []string) {
	t.Helper()
	EachFile(t, dir, func(path string, data []byte) {
		if bytes.Contains(data, []byte(text)) {
			paths = append(paths, path)
		}
	})
	return paths
}
