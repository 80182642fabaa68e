package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
)

// sink gathers events into batches.
type sink[E any] struct {
	batch []E
	count int
}

func (s *sink[E]) add(event *E) {
	s.batch = append(s.batch, *event)
	s.count++
}

// pipeline passes batches from the goroutine that reads to the one that visits, and back.
type pipeline[E any] struct {
	full, spare chan []E
	read, size  atomic.Int64
}

func stream[E any](ctx context.Context, source Source, c converter[E], flags FileFlags, visit func([]E) error) (*Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	const depth = 1
	p := &pipeline[E]{full: make(chan []E, depth), spare: make(chan []E, depth+2)}
	report := newReport(source.Path, flags)
	var readErr error
	go func() {
		defer close(p.full)
		readErr = p.produce(ctx, source, c, flags, report)
	}()
	// A read of standard input cannot be interrupted, so a stop doesn't wait for the goroutine.
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case batch, more := <-p.full:
			if !more && readErr != nil {
				return nil, fmt.Errorf("%s: %w", report.Name, readErr)
			} else if !more {
				return report, nil
			}
			if err := visit(batch); err != nil {
				return nil, err
			}
			clear(batch) // or it would keep its text in memory
			p.spare <- batch[:0]
			if source.Progress != nil {
				source.Progress(p.read.Load(), p.size.Load())
			}
		}
	}
	return nil, ctx.Err()
}

func (p *pipeline[E]) produce(ctx context.Context, source Source, c converter[E], flags FileFlags, report *Report) error {
	file, size, err := source.open()
	if err != nil {
		return err
	}
	defer file.Close()
	p.size.Store(size)
	t, err := openTable(&meter{ctx, file, &p.read}, flags, c.isHeader, report)
	if err != nil {
		return err
	}
	defer t.close()
	out := &sink[E]{}
	convert, err := c.bind(t, out)
	if err != nil {
		return err
	}
	for began := 0; ; {
		r, err := t.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if err := convertRow(t, r, convert, out); err != nil {
			return err
		}
		if len(out.batch) >= source.batchSize(out.count) || (len(t.ahead) == 0 && t.rows.consumed()-began >= heldBytes) {
			began = t.rows.consumed()
			if err := p.send(ctx, out); err != nil {
				return err
			}
		}
	}
	if report.Events = out.count; out.count == 0 {
		return report.nothingUsed()
	}
	return p.send(ctx, out)
}

// convertRow accounts for a row: it gives an event, or the report says why not.
func convertRow[E any](t *table, r *row, convert func(*row) error, out *sink[E]) error {
	report := t.report
	events, problems := out.count, report.problems
	err := r.fault
	if err == nil {
		err = convert(r)
	}
	if out.count > events {
		if report.Used++; len(r.cells) < t.fullWidth {
			report.short.add(r, report.listed)
		}
	} else if report.Skipped++; err == nil && report.problems == problems {
		err = errNoAnswer
	}
	return report.record(r, err)
}

func (p *pipeline[E]) send(ctx context.Context, out *sink[E]) error {
	if len(out.batch) == 0 {
		return nil
	}
	select {
	case p.full <- out.batch:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case out.batch = <-p.spare:
	default:
		out.batch = nil
	}
	return nil
}
