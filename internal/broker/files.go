package broker

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/crowdstream/crowdstream/internal/disk"
)

// kfake's files, in version 1 of its format.

const (
	fileVersion   = 1
	partitionsDir = "partitions"
)

func topicsPath(dir string) string      { return filepath.Join(dir, "topics.json") }
func producersPath(dir string) string   { return filepath.Join(dir, "pids.log") }
func windowsPath(dir string) string     { return filepath.Join(dir, "seq_windows.json") }
func snapshotPath(folder string) string { return filepath.Join(folder, "snapshot.json") }

func folderOf(dir, topic string, partition int32) string {
	return filepath.Join(dir, partitionsDir, url.PathEscape(topic)+"-"+strconv.Itoa(int(partition)))
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// snapshot is a partition's snapshot.json. kfake trusts it while the segments have these sizes.
type snapshot struct {
	Version  int            `json:"version"`
	Start    int64          `json:"log_start_offset"`
	Stable   int64          `json:"last_stable_offset"`
	End      int64          `json:"high_watermark"`
	Aborted  []abortedRange `json:"aborted_txns"`
	Segments []segment      `json:"segments"`
}

type abortedRange struct {
	Producer int64 `json:"producer_id"`
	First    int64 `json:"first_offset"`
	Marker   int64 `json:"last_offset"`
}

// segment is a file of record batches.
type segment struct {
	Base int64 `json:"base_offset"`
	Size int64 `json:"size"`
}

func (s segment) in(dir string) string {
	return filepath.Join(dir, strconv.FormatInt(s.Base, 10)+".dat")
}

func (s segment) read(dir string, into *bytes.Buffer) ([]byte, error) {
	file, err := os.Open(s.in(dir))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	into.Reset()
	into.Grow(int(s.Size) + bytes.MinRead)
	_, err = into.ReadFrom(file)
	return into.Bytes(), err
}

// dropIndex is harmless: with a snapshot, kfake needs none.
func (s segment) dropIndex(dir string) error {
	return ignoreMissing(os.Remove(strings.TrimSuffix(s.in(dir), ".dat") + ".idx"))
}

func (s segment) remove(dir string) error {
	if err := errors.Join(s.dropIndex(dir), os.Remove(s.in(dir))); err != nil {
		return err
	}
	return disk.SyncFolder(dir)
}

func segmentBases(dir string) (bases []int64, err error) {
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if name, isSegment := strings.CutSuffix(file.Name(), ".dat"); isSegment {
			if base, notNumber := strconv.ParseInt(name, 10, 64); notNumber == nil {
				bases = append(bases, base)
			}
		}
	}
	slices.Sort(bases)
	return bases, ignoreMissing(err)
}

func listSegments(dir string) (segments []segment, err error) {
	bases, err := segmentBases(dir)
	for _, base := range bases {
		info, err := os.Stat(segment{Base: base}.in(dir))
		if err != nil {
			return nil, err
		}
		segments = append(segments, segment{base, info.Size()})
	}
	return segments, err
}

// ensureSegments is listSegments, but gives a partition that has none an empty one at its end.
// kfake reads a snapshot only beside a segment.
func ensureSegments(dir string, end int64) ([]segment, error) {
	segments, err := listSegments(dir)
	if err != nil || len(segments) > 0 {
		return segments, err
	}
	empty := segment{Base: end}
	return []segment{empty}, write(empty.in(dir), os.O_APPEND, nil)
}

type storedTopics struct {
	Version int           `json:"version"`
	Topics  []storedTopic `json:"topics"`
}

type storedTopic struct {
	Name       string            `json:"name"`
	ID         []byte            `json:"id"`
	Partitions int32             `json:"partitions"`
	Replicas   int               `json:"replicas"`
	Configs    map[string]string `json:"configs,omitempty"`
}

type storedWindows struct {
	Version int       `json:"version"`
	Windows []*window `json:"windows"`
}

// window, in seq_windows.json, holds a producer's last batches in a partition, to recognise retries.
type window struct {
	Producer  int64       `json:"pid"`
	Epoch     int16       `json:"epoch"`
	Topic     string      `json:"topic"`
	Partition int         `json:"partition"`
	Batches   [5]sequence `json:"entries"`
	Count     int         `json:"count"`
	At        int         `json:"at"`
	Next      int32       `json:"next_seq"`
	Seen      bool        `json:"seen"`
}

type sequence struct {
	First  int32 `json:"first_seq"`
	Next   int32 `json:"next_seq"`
	Offset int64 `json:"offset"`
}

// producer is an entry of pids.log.
type producer struct {
	Type            string `json:"type"`
	ID              int64  `json:"pid"`
	Epoch           int16  `json:"epoch"`
	TransactionalID string `json:"txid,omitempty"`
	Timeout         int32  `json:"timeout,omitempty"`
	Committed       bool   `json:"commit"`
}

// readLog returns the whole entries of pids.log or groups.log. Each has a length, a CRC, a
// version and then JSON.
func readLog(path string) (entries [][]byte, err error) {
	data, err := os.ReadFile(path)
	for len(data) >= 10 {
		size, rest := int(binary.LittleEndian.Uint32(data)), data[8:]
		if size < 2 || size > len(rest) || crc32.Checksum(rest[:size], castagnoli) != binary.LittleEndian.Uint32(data[4:]) {
			break
		}
		entries, data = append(entries, rest[2:size]), rest[size:]
	}
	return entries, ignoreMissing(err)
}

func writeLog(path string, entries [][]byte) error {
	var data []byte
	for _, entry := range entries {
		body := append(binary.LittleEndian.AppendUint16(nil, fileVersion), entry...)
		data = binary.LittleEndian.AppendUint32(data, uint32(len(body)))
		data = append(binary.LittleEndian.AppendUint32(data, crc32.Checksum(body, castagnoli)), body...)
	}
	return replace(path, data)
}

// readJSON leaves value alone if the file is missing.
func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return ignoreMissing(err)
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return replace(path, data)
}

// errHalfDone marks a failure after which only the repair can tell what the files hold.
var errHalfDone = errors.New("a change to the files was left half done")

func replace(path string, data []byte) error {
	if err := write(path+".tmp", os.O_TRUNC, data); err != nil {
		return errors.Join(err, ignoreMissing(os.Remove(path+".tmp")))
	}
	if err := disk.Rename(path+".tmp", path); err != nil {
		return fmt.Errorf("%w: %w", errHalfDone, err)
	}
	return nil
}

func write(path string, mode int, data []byte) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|mode, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
