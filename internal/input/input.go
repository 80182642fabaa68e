// Package input reads labels and views from the files people have.
//
// Every file becomes a table: delimited text, a sheet, or JSON objects whose keys are the
// columns. The header and a sample of the first rows decide what the table is, once. The
// rows then stream through a converter, on a goroutine of their own.
package input

import (
	"context"
	"io"

	"github.com/crowdstream/crowdstream/schemas"
)

// batchSize grows with the events read, since large minibatches cost a model less for each.
// It ignores timing, so that a pipe and a file give the same minibatches.
func (s *Source) batchSize(events int) int {
	const least, most = 4096, 49152
	if s.SmallBatches {
		return least
	}
	return min(max(events/8, least), most)
}

// Source names a file. A Path of "-" means Stdin.
type Source struct {
	Path string
	// SmallBatches suits a visitor to whom size makes no difference, since they stay in the processor's cache.
	SmallBatches bool
	Stdin        io.Reader
	// Progress, if set, is called after each batch with the bytes read. The size is -1 for a pipe.
	Progress func(read, size int64)
}

// Labels hands a file's valid, stamped events to visit in batches. The slice is reused after
// visit returns, but the events may be copied and kept.
func Labels(ctx context.Context, source Source, flags LabelFlags, visit func([]schemas.Label) error) (*Report, error) {
	c := labelConverter{flags}
	return stream(ctx, source, converter[schemas.Label]{c.isHeader, c.bind}, flags.FileFlags, visit)
}

// Truth is Labels for a file of known answers, read with the flags of the labels it belongs
// to. Its events are of schemas.KindGold.
func Truth(ctx context.Context, source Source, flags LabelFlags, visit func([]schemas.Label) error) (*Report, error) {
	// These describe the shape of the labels file, which this one need not share.
	flags.Delimiter, flags.Sheet, flags.NoHeader, flags.IgnoreColumn = "", "", false, nil
	c := truthConverter{flags}
	return stream(ctx, source, converter[schemas.Label]{c.isHeader, c.bind}, flags.FileFlags, visit)
}

// Sessions is Labels for a file of views.
func Sessions(ctx context.Context, source Source, flags SessionFlags, visit func([]schemas.Session) error) (*Report, error) {
	c := sessionConverter{flags}
	return stream(ctx, source, converter[schemas.Session]{c.isHeader, c.bind}, flags.FileFlags, visit)
}

// A converter makes events of one kind from a table.
type converter[E any] struct {
	// isHeader reports whether a row names the columns that the converter needs.
	isHeader func(cells []string) bool
	// bind finds the columns, and returns the function that sends a row's events to out.
	bind func(t *table, out *sink[E]) (func(*row) error, error)
}
