package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
)

var errReaderLeft = errors.New("standard output was closed by its reader")

// outputFiles are the files that a command may write. Each is written as a draft, and takes its
// name only when the command has succeeded.
type outputFiles struct {
	declared []namedFile
	drafts   []draft
}

type draft struct {
	path, target string
	// throughLink is for a target such as /dev/fd/3, whose reader holds the file and not its name.
	throughLink bool
}

// run runs a command, once every file has proved writable.
func (o *outputFiles) run(command func() error) error {
	if len(o.declared) == 0 {
		return command()
	}
	defer o.discard()
	for _, file := range o.declared {
		if err := o.probe(file); err != nil {
			return cannotWrite(file, err)
		}
	}
	o.discard()
	// A reader that stops early, such as head, would end the process and lose the files.
	broken := make(chan os.Signal, 1)
	signal.Notify(broken, syscall.SIGPIPE)
	defer signal.Stop(broken)
	err := command()
	if err != nil && !errors.Is(err, syscall.EPIPE) {
		return err
	}
	for _, draft := range o.drafts {
		if err := draft.publish(); err != nil {
			return err
		}
	}
	if err != nil {
		return errReaderLeft
	}
	return nil
}

func (o *outputFiles) probe(file namedFile) error {
	if file.info != nil && file.info.Mode()&fs.ModeNamedPipe != 0 {
		return nil // its reader would take the closing for the end
	}
	opened, err := o.create(file)
	if err != nil {
		return err
	}
	return opened.Close()
}

// save writes the file of a flag that is tagged as an output. Call it before printing results.
func (o *outputFiles) save(path string, write func(io.Writer) error) error {
	at := slices.IndexFunc(o.declared, func(file namedFile) bool { return file.path == path })
	if at < 0 {
		return fmt.Errorf("%s is not declared as an output", path)
	}
	opened, err := o.create(o.declared[at])
	if err == nil {
		err = errors.Join(write(opened), opened.Close())
	}
	if err != nil {
		return cannotWrite(o.declared[at], err)
	}
	return nil
}

// create opens a draft, or the file itself if it is a device or a pipe.
func (o *outputFiles) create(file namedFile) (*os.File, error) {
	existing, err := os.OpenFile(file.path, os.O_WRONLY, 0)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case err == nil && file.info != nil && !file.info.Mode().IsRegular():
		return existing, nil
	case err == nil:
		_ = existing.Close() // nothing was written
	}
	target := resolve(file.path)
	folder, _ := filepath.Split(target)
	name := ".crowdstream-" + rand.Text()
	opened, err := os.OpenFile(folder+name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil && file.info != nil { // the file can be written, though its folder cannot
		opened, err = os.CreateTemp("", name)
	} else if err == nil && file.info != nil {
		_ = opened.Chmod(file.info.Mode()) // some file systems have no modes
	}
	if err != nil {
		return nil, err
	}
	made := draft{path: opened.Name(), target: target}
	if link, err := os.Lstat(file.path); err == nil && link.Mode()&fs.ModeSymlink != 0 {
		made.target, made.throughLink = file.path, true
	}
	o.drafts = append(o.drafts, made)
	return opened, nil
}

// publish copies where it cannot rename, as onto a file that is mounted in a container.
func (d draft) publish() error {
	if !d.throughLink && os.Rename(d.path, d.target) == nil {
		return nil
	}
	content, err := os.ReadFile(d.path)
	if err != nil {
		return err
	}
	return os.WriteFile(d.target, content, 0o666)
}

func (o *outputFiles) discard() {
	for _, draft := range o.drafts {
		_ = os.Remove(draft.path) // a published one is gone already
	}
	o.drafts = nil
}

// cannotWrite leaves out the draft's name. It does not wrap, so that a file's broken pipe is not
// taken for that of standard output.
func cannotWrite(file namedFile, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("cannot write %s %s: %s", file.role, file.path, err.Error())
}
