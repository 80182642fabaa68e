package broker

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crowdstream/crowdstream/consumers/kafka/recordbatch"
)

// partition is rebuilt from a folder's record batches.
type partition struct {
	*findings
	snapshot
	dir      string
	open     map[int64]openTransaction
	byWriter map[int64]*window
}

type openTransaction struct {
	session
	first int64
}

func (f *findings) repairPartition(dir string) error {
	p := partition{findings: f, dir: dir, open: map[int64]openTransaction{}, byWriter: map[int64]*window{}}
	var last snapshot
	path := snapshotPath(dir)
	if err := readJSON(path, &last); err != nil {
		return err
	}
	segments, err := ensureSegments(dir, last.End)
	if err != nil {
		return err
	}
	p.End = segments[0].Base
	for i, s := range segments {
		if s.Base < p.End { // a compaction merged it into an earlier one, and was cut short
			err = s.remove(dir)
		} else {
			err = p.scan(&s, i == len(segments)-1, last.End)
			p.Segments = append(p.Segments, s)
		}
		if err != nil {
			return err
		}
	}
	if err := p.decideOpen(); err != nil {
		return err
	}
	p.Version, p.Start, p.Stable = fileVersion, min(max(last.Start, p.Segments[0].Base), p.End), p.End
	return errors.Join(p.keepWindows(), writeJSON(path, p.snapshot))
}

// scan cuts off a last batch that was never completed, and so never acknowledged. Batches
// below the offset whole were complete at the last start or stop.
func (p *partition) scan(s *segment, last bool, whole int64) error {
	path := s.in(p.dir)
	// A crash can leave the index out of step.
	if err := s.dropIndex(p.dir); err != nil {
		return err
	}
	rest, err := s.read(p.dir, &p.buffer)
	if err != nil {
		return err
	}
	for len(rest) > 0 {
		var batch kmsg.RecordBatch
		incomplete := batch.ReadFrom(rest) != nil
		size, position := recordbatch.Size(&batch), s.Size-int64(len(rest))
		switch {
		case incomplete && last && p.End >= whole:
			s.Size = position
			return os.Truncate(path, position)
		case incomplete || !recordbatch.Intact(&batch, rest):
			return fmt.Errorf("%s is damaged at byte %d: restore the data folder from a backup", path, position)
		}
		p.apply(&batch)
		rest = rest[size:]
	}
	return nil
}

func (p *partition) apply(batch *kmsg.RecordBatch) {
	p.End = batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
	writer := session{batch.ProducerID, batch.ProducerEpoch}
	transaction, isOpen := p.open[writer.ID]
	switch {
	case batch.Attributes&recordbatch.Control != 0:
		delete(p.open, writer.ID)
		if isAbort(batch) {
			p.aborted[writer] = true
			if isOpen {
				p.Aborted = append(p.Aborted, abortedRange{writer.ID, transaction.first, batch.FirstOffset})
			}
		}
	case writer.ID >= 0:
		if batch.Attributes&recordbatch.Transactional != 0 && !isOpen {
			p.open[writer.ID] = openTransaction{writer, batch.FirstOffset}
		}
		p.remember(writer, batch)
	}
}

func isAbort(marker *kmsg.RecordBatch) bool {
	var record kmsg.Record
	var key kmsg.ControlRecordKey
	return record.ReadFrom(marker.Records) != nil || key.ReadFrom(record.Key) != nil || key.Type == kmsg.ControlRecordKeyTypeAbort
}

func (p *partition) remember(writer session, batch *kmsg.RecordBatch) {
	w := p.byWriter[writer.ID]
	if w == nil || w.Epoch != writer.Epoch {
		w = &window{Producer: writer.ID, Epoch: writer.Epoch, Seen: true}
		p.byWriter[writer.ID] = w
	}
	w.Next = int32((int64(batch.FirstSequence) + int64(batch.LastOffsetDelta) + 1) % math.MaxInt32)
	w.Batches[w.At] = sequence{batch.FirstSequence, w.Next, batch.FirstOffset}
	w.At, w.Count = (w.At+1)%len(w.Batches), min(w.Count+1, len(w.Batches))
}

// keepWindows takes the topic and partition from the folder's name, TOPIC-PARTITION.
func (p *partition) keepWindows() error {
	name := filepath.Base(p.dir)
	dash := strings.LastIndexByte(name, '-')
	topic, topicErr := url.PathUnescape(name[:max(dash, 0)])
	number, numberErr := strconv.Atoi(name[dash+1:])
	for _, w := range p.byWriter {
		w.Topic, w.Partition = topic, number
		p.windows = append(p.windows, w)
	}
	return errors.Join(topicErr, numberErr)
}

// decideOpen commits the transaction that the journal names, and aborts the others.
func (p *partition) decideOpen() error {
	active := &p.Segments[len(p.Segments)-1]
	for _, transaction := range p.open {
		batch, data := marker(transaction.session, transaction.session == p.committing, p.End)
		if err := write(active.in(p.dir), os.O_APPEND, data); err != nil {
			return err
		}
		active.Size += int64(len(data))
		p.apply(&batch)
	}
	return nil
}

func marker(writer session, commit bool, offset int64) (kmsg.RecordBatch, []byte) {
	key := kmsg.ControlRecordKey{Type: kmsg.ControlRecordKeyTypeAbort}
	if commit {
		key.Type = kmsg.ControlRecordKeyTypeCommit
	}
	record := kmsg.Record{Key: key.AppendTo(nil), Value: new(kmsg.EndTxnMarker).AppendTo(nil)}
	now := time.Now().UnixMilli()
	batch := kmsg.RecordBatch{
		FirstOffset: offset, Magic: 2, Attributes: recordbatch.Transactional | recordbatch.Control, FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: writer.ID, ProducerEpoch: writer.Epoch, FirstSequence: -1, NumRecords: 1, Records: appendRecord(nil, &record),
	}
	return batch, recordbatch.Encode(&batch)
}
