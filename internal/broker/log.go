package broker

import (
	"bytes"
	"fmt"
	"os"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
)

// log is a partition's files, while no server has them open.
type log struct {
	dir string
	snapshot
	// saved is what the snapshot's file says.
	saved  string
	buffer bytes.Buffer
}

func openLog(dir string) (l *log, err error) {
	l = &log{dir: dir}
	if err := readJSON(snapshotPath(dir), &l.snapshot); err != nil {
		return nil, err
	}
	l.saved = fmt.Sprint(l.snapshot)
	l.Segments, err = listSegments(dir)
	return l, err
}

// save makes the snapshot agree with the segments, or else kfake would guess at what it says.
func (l *log) save() (err error) {
	if l.End == 0 {
		return nil
	}
	if l.Segments, err = ensureSegments(l.dir, l.End); err != nil {
		return err
	}
	l.Start = max(l.Start, l.Segments[0].Base)
	l.forgetAborted(l.Start)
	if fmt.Sprint(l.snapshot) == l.saved {
		return nil
	}
	return writeJSON(snapshotPath(l.dir), l.snapshot)
}

// forgetAborted drops the transactions whose markers were below an offset, and are gone.
func (l *log) forgetAborted(below int64) {
	l.Aborted = slices.DeleteFunc(l.Aborted, func(a abortedRange) bool { return a.Marker < below })
}

func (l *log) size() (total int64) {
	for _, s := range l.Segments {
		total += s.Size
	}
	return total
}

// storedBatch is valid until the next segment is read.
type storedBatch struct {
	kmsg.RecordBatch
	data []byte
	// millis is when it was written, at the latest. A producer's clock may be ahead.
	millis int64
}

func (b *storedBatch) end() int64 { return b.FirstOffset + int64(b.LastOffsetDelta) + 1 }

// each visits the batches of some segments, which the repair has checked or kfake has written since.
func (l *log) each(segments []segment, visit func(*storedBatch) error) error {
	for _, s := range segments {
		info, err := os.Stat(s.in(l.dir))
		if err != nil {
			return err
		}
		rest, err := s.read(l.dir, &l.buffer)
		if err != nil {
			return err
		}
		var batch storedBatch
		for ; len(rest) > 0; rest = rest[len(batch.data):] {
			if err := batch.ReadFrom(rest); err != nil {
				return fmt.Errorf("%s is damaged: %w", s.in(l.dir), err)
			}
			batch.data = rest[:recordbatch.Size(&batch.RecordBatch)]
			batch.millis = min(batch.MaxTimestamp, info.ModTime().UnixMilli())
			if err := visit(&batch); err != nil {
				return err
			}
		}
	}
	return nil
}
