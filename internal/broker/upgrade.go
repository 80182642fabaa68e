package broker

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/crowdstream/crowdstream/schemas"
)

// upgrade mends what the first release left in a folder.
func upgrade(dir string) error {
	if err := undoCompaction(dir); err != nil {
		return err
	}
	var stored storedTopics
	if err := readJSON(topicsPath(dir), &stored); err != nil {
		return err
	}
	changed := false
	for _, topic := range stored.Topics {
		// It gave its topics a limit that could drop unread input and live results.
		if topic.Configs["retention.bytes"] == "1073741824" && topic.Configs["segment.bytes"] == "4194304" {
			delete(topic.Configs, "retention.bytes")
			maps.Copy(topic.Configs, TopicSettings)
			if isInput(topic.Name) {
				topic.Configs[timestampType] = logAppendTime
			}
			changed = true
		}
	}
	if !changed {
		return nil
	}
	return writeJSON(topicsPath(dir), stored)
}

func isInput(topic string) bool {
	return strings.HasSuffix(topic, schemas.TopicLabels.In("")) || strings.HasSuffix(topic, schemas.TopicSessions.In(""))
}

// It let kfake compact, and kept hard links to the old segments meanwhile. The backup folder
// appeared and went by a rename, so it is whole.
const backupDir, scratchDir = "compacting", "scratch"

func undoCompaction(dir string) error {
	backup, scratch := filepath.Join(dir, backupDir), filepath.Join(dir, scratchDir)
	partitions, err := os.ReadDir(backup)
	if ignoreMissing(err) != nil {
		return err
	}
	for _, partition := range partitions {
		if err := linkSegments(filepath.Join(backup, partition.Name()), filepath.Join(dir, partitionsDir, partition.Name())); err != nil {
			return err
		}
	}
	if err := os.Rename(backup, scratch); ignoreMissing(err) != nil {
		return err
	}
	return os.RemoveAll(scratch)
}

// linkSegments makes the segments in one folder those of another.
func linkSegments(from, to string) error {
	wanted, fromErr := listSegments(from)
	stale, toErr := listSegments(to)
	err := errors.Join(fromErr, toErr, os.MkdirAll(to, 0o700))
	if err != nil {
		return err
	}
	for _, segment := range stale {
		err = errors.Join(err, segment.remove(to))
	}
	for _, segment := range wanted {
		err = errors.Join(err, os.Link(segment.in(from), segment.in(to)))
	}
	return err
}
