package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var folderFiles = map[string]string{
	"l.csv":   "task,worker,label\nt1,w1,a\nt1,w2,a\nt2,w1,b\nt2,w2,b\n",
	"t.csv":   "task,label\nt1,a\nt2,b\n",
	"v.csv":   "user,video,video_length_s,played_s\nu,v,10,5\n",
	"c.yaml":  "# no settings\n",
	"old.csv": "an earlier result\n",
}

// enterFolder moves to a folder that holds folderFiles, and links to some of them.
func enterFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range folderFiles {
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
	require.NoError(t, os.MkdirAll("sub/deep", 0o700))
	require.NoError(t, os.Link("v.csv", "sub/hard"))
	for link, target := range map[string]string{"soft": "../v.csv", "dangling": "../new.csv", "old": "../old.csv", "deep/up": ".."} {
		require.NoError(t, os.Symlink(target, filepath.Join("sub", link)))
	}
}

func expectUntouched(t *testing.T, command string) {
	t.Helper()
	for name, want := range folderFiles {
		content, err := os.ReadFile(name)
		require.NoError(t, err)
		require.Equal(t, want, string(content), command)
	}
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	require.Len(t, entries, len(folderFiles)+1, command)
}

// runRedirected runs a command line that may hold <FILE and >>FILE.
func runRedirected(t *testing.T, command string) outcome {
	var out, messages strings.Builder
	streams := &Streams{In: strings.NewReader(""), Out: &out, Err: &messages}
	var args []string
	for word := range strings.FieldsSeq(command) {
		path := strings.TrimLeft(word, "<>")
		if path == word {
			args = append(args, word)
			continue
		}
		file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
		require.NoError(t, err)
		t.Cleanup(func() { _ = file.Close() })
		if word[0] == '<' {
			streams.In = file
		} else {
			streams.Out = file
		}
	}
	return outcome{Run(t.Context(), args, streams), out.String(), messages.String()}
}

func TestNoOutputIsAnInputOrAnotherOutput(t *testing.T) {
	enterFolder(t)
	const overwrite, same = "would overwrite the input", "cannot be the same file"
	for command, want := range map[string]string{
		"evaluate sessions v.csv --report v.csv":                        overwrite,
		"evaluate sessions v.csv --report sub/hard":                     overwrite,
		"evaluate sessions sub/soft --report ./sub/../v.csv":            overwrite,
		"evaluate sessions - --report v.csv <v.csv":                     overwrite,
		"evaluate labels l.csv --truth t.csv --report t.csv":            overwrite,
		"infer l.csv --gold t.csv --workers t.csv":                      overwrite,
		"infer l.csv --config c.yaml --report c.yaml":                   overwrite,
		"score v.csv >>v.csv":                                           overwrite,
		"score - <v.csv >>sub/soft":                                     overwrite,
		"export --redis-ca t.csv >>t.csv":                               overwrite,
		"infer l.csv --workers old.csv >>old.csv":                       same,
		"infer l.csv --workers old.csv --report sub/old":                same,
		"infer l.csv --workers new.csv --report sub/dangling":           same,
		"infer l.csv --workers new.csv --report sub/deep/up/../new.csv": same,
	} {
		got := runRedirected(t, command)
		assert.Equal(t, exitUsage, got.code, command)
		assert.Contains(t, got.err, want, command)
		expectUntouched(t, command)
	}
	assert.Equal(t, exitOK, runRedirected(t, "infer l.csv --workers /dev/null --report /dev/null >>/dev/null").code)
}

func TestAFailedCommandLeavesItsOutputsAlone(t *testing.T) {
	enterFolder(t)
	for command, want := range map[string]string{
		"infer l.csv --workers old.csv --report nowhere/r.html": "cannot write --report nowhere/r.html",
		"infer absent.csv --workers sub":                        "cannot write --workers sub",
		"evaluate sessions absent.csv --report nowhere/r.html":  "cannot write --report",
		"infer absent.csv --workers old.csv --report new.html":  "absent.csv",
	} {
		got := runRedirected(t, command)
		assert.Equal(t, outcome{exitFailure, "", got.err}, got, command)
		assert.Contains(t, got.err, want, command)
		expectUntouched(t, command)
	}

	unwritable, err := os.Open(os.DevNull)
	require.NoError(t, err)
	defer unwritable.Close()
	code := Run(t.Context(), []string{"infer", "l.csv", "--workers", "old.csv"}, &Streams{Out: unwritable, Err: new(strings.Builder)})
	assert.Equal(t, exitFailure, code)
	expectUntouched(t, "with results that cannot be written")
}

func TestAnOutputKeepsItsLinkAndModeAndOutlivesAnEarlyReader(t *testing.T) {
	enterFolder(t)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, reader.Close())
	code := Run(t.Context(), []string{"infer", "l.csv", "--workers", "sub/old"}, &Streams{Out: writer, Err: new(strings.Builder)})
	assert.Equal(t, exitBrokenPipe, code)
	content, err := os.ReadFile("old.csv")
	require.NoError(t, err)
	assert.Contains(t, string(content), "reliability")
	info, err := os.Stat("old.csv")
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestAnOutputMayBeAnOpenDescriptor(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("skipped: needs /dev/fd")
	}
	enterFolder(t)
	held, err := os.Create("held")
	require.NoError(t, err)
	defer held.Close()
	require.NoError(t, os.Remove("held"))
	assert.Zero(t, runRedirected(t, fmt.Sprint("infer l.csv --workers /dev/fd/", held.Fd())).code)
	content, err := io.ReadAll(held)
	require.NoError(t, err)
	assert.Contains(t, string(content), "reliability")
}

func TestEveryFlagThatNamesAFileIsTagged(t *testing.T) {
	namesFile := regexp.MustCompile(`(?i)file|path|^out\b`)
	require.NoError(t, kong.Visit(newParser().Model, func(node kong.Visitable, next kong.Next) error {
		if value, ok := node.(*kong.Value); ok && namesFile.MatchString(value.Tag.PlaceHolder+" "+value.Name) {
			assert.Contains(t, []string{fileIn, fileOut}, value.Tag.Get("file"), value.Name)
		}
		return next(nil)
	}))
}
