package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/alecthomas/kong"
)

// The values of the tag `file`, which every flag and argument that names a file has.
const (
	fileIn  = "in"
	fileOut = "out"
)

// namedFile is a file that a command reads or writes.
type namedFile struct {
	// role is the flag or stream, as a message names it.
	role string
	path string
	// info is nil if the file does not exist.
	info fs.FileInfo
}

// filesOf returns the files that the command line names in one direction.
func filesOf(parsed *kong.Context, direction string) []namedFile {
	var values []*kong.Value
	if command := parsed.Selected(); command != nil {
		values = slices.Clone(command.Positional)
	}
	for _, flag := range parsed.Flags() {
		values = append(values, flag.Value)
	}
	var files []namedFile
	for _, value := range values {
		if value.Tag.Get("file") != direction || value.Target.String() == "" {
			continue
		}
		file := namedFile{role: value.ShortSummary(), path: value.Target.String()}
		if file.path != "-" {
			file.info, _ = os.Stat(file.path) // opening it reports the error
		}
		files = append(files, file)
	}
	return files
}

// redirected describes a standard stream, which may be a file.
func redirected(role string, stream any) namedFile {
	file := namedFile{role: role}
	if opened, ok := stream.(*os.File); ok {
		file.info, _ = opened.Stat() // a closed stream is no file
	}
	return file
}

// checkPaths refuses a command that would write over one of its inputs or other outputs.
func checkPaths(parsed *kong.Context, streams *Streams) error {
	inputs := filesOf(parsed, fileIn)
	piped := ""
	for i, input := range inputs {
		if input.path != "-" {
			continue
		}
		if piped != "" {
			return fmt.Errorf("%s and %s cannot both be standard input", piped, input.role)
		}
		piped = input.role
		inputs[i].info = redirected("", streams.In).info
	}
	results := redirected("standard output", streams.Out)
	outputs := filesOf(parsed, fileOut)
	for _, output := range append(slices.Clone(outputs), results) {
		if at := slices.IndexFunc(inputs, output.is); at >= 0 {
			return fmt.Errorf("%s would overwrite the input %s", output.role, displayName(inputs[at].path))
		}
	}
	taken := []namedFile{results, redirected("standard error", streams.Err)}
	for _, output := range outputs {
		if output.path == "-" {
			return fmt.Errorf("%s needs a file, since the results go to standard output", output.role)
		}
		if at := slices.IndexFunc(taken, output.is); at >= 0 {
			return fmt.Errorf("%s and %s cannot be the same file", taken[at].role, output.role)
		}
		taken = append(taken, output)
	}
	return nil
}

// is reports whether writing one file would destroy the other. Devices and pipes can be shared.
func (f namedFile) is(other namedFile) bool {
	if f.info != nil || other.info != nil {
		return os.SameFile(f.info, other.info) && f.info.Mode().IsRegular()
	}
	if f.path == "" || other.path == "" || f.path == "-" {
		return false
	}
	return resolve(f.path) == resolve(other.path)
}

// resolve follows links to where a file is, or would be created.
func resolve(path string) string {
	const maxLinks = 40
	for range maxLinks {
		// Nothing may clean the path first: link/.. is not where link is.
		if here, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
			path = here + string(filepath.Separator) + path
		}
		folder, name := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(folder)
		if err != nil {
			return path
		}
		path = filepath.Join(folder, name)
		target, err := os.Readlink(path)
		if err != nil {
			return path
		}
		if !filepath.IsAbs(target) {
			target = folder + string(filepath.Separator) + target
		}
		path = target
	}
	return path
}

func displayName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// sourceName names an input in a report's title.
func sourceName(path string) string { return filepath.Base(displayName(path)) }
