package broker

import (
	"errors"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Cleaning says what the broker removes, and when.
type Cleaning struct {
	// Every is the time between cleanings. One comes sooner if the log has doubled.
	Every time.Duration
	// Rules, if set, returns rules for some of the topics. The others follow their own settings,
	// and with none keep everything.
	Rules func(topics []string) (map[string]Rule, error)
}

// Rule says what a topic keeps. A zero field sets no limit.
type Rule struct {
	// Age is how long a record stays. In a compacted topic it applies to tombstones and to
	// records that a later one has replaced.
	Age time.Duration
	// Weight limits each partition's bytes, with batchWeight more for each batch. It does not
	// apply to a compacted topic.
	Weight int64
	// Consumed, if set, returns the offset from which every record must stay, and weighs nothing.
	Consumed func(topicID [16]byte, partition int32) int64
}

// batchWeight makes a weight bound the number of batches too. kfake keeps each in an index, and
// a start takes about as long for one as for this many bytes.
const batchWeight = 4 << 10

const never = math.MaxInt64

// cleaner expires and compacts the files of a stopped server.
type cleaner struct {
	Cleaning
	dir string
	// due is when a record that the last cleaning kept can next go, in Unix milliseconds.
	due int64
	// kept is the bytes that it left.
	kept int64
}

// clean can be killed at any point. It fails only if it leaves files that kfake must not load.
func (c *cleaner) clean(now time.Time) error {
	var stored storedTopics
	if err := readJSON(topicsPath(c.dir), &stored); err != nil || len(stored.Topics) == 0 {
		return err
	}
	rules, err := c.rules(stored.Topics)
	if err != nil {
		return err
	}
	c.due = never
	c.kept = 0
	starts := map[string]int64{}
	for _, topic := range stored.Topics {
		for number := range topic.Partitions {
			l, err := openLog(folderOf(c.dir, topic.Name, number))
			if err != nil {
				return err
			}
			if len(l.Segments) > 0 {
				if err := c.cleanLog(l, &topic, number, rules, now.UnixMilli()); err != nil {
					return err
				}
			}
			if err := l.save(); err != nil {
				return err
			}
			starts[l.dir] = l.Start
			c.kept += l.size()
		}
	}
	return c.forgetProducers(starts)
}

func (c *cleaner) rules(topics []storedTopic) (map[string]Rule, error) {
	if c.Rules == nil {
		return nil, nil
	}
	var names []string
	for _, topic := range topics {
		names = append(names, topic.Name)
	}
	return c.Rules(names)
}

func (c *cleaner) cleanLog(l *log, topic *storedTopic, number int32, rules map[string]Rule, now int64) error {
	policy := topic.Configs["cleanup.policy"]
	rule, ruled := rules[topic.Name]
	compacted := strings.Contains(policy, "compact") && rule.Consumed == nil
	limits := unlimited
	tombstoneAge := topic.limit("delete.retention.ms", (24 * time.Hour).Milliseconds())
	switch {
	case ruled && compacted:
		tombstoneAge = orNever(rule.Age.Milliseconds())
	case ruled:
		limits = limitsOf(rule, [16]byte(topic.ID), number)
	case !compacted || strings.Contains(policy, "delete"):
		limits = ownLimits(topic)
	}
	expireAt, err := l.expire(limits, now)
	compactAt := int64(never)
	if compacted && err == nil {
		compactAt, err = l.compact(tombstoneAge, now)
	}
	c.due = min(c.due, expireAt, compactAt)
	if err == nil || errors.Is(err, errHalfDone) {
		return err
	}
	// A full disk or a batch that cannot be decoded must not stop the other partitions' cleaning.
	slog.Warn("the embedded broker cannot clean a partition", "folder", l.dir, "error", err)
	c.due = now
	return nil
}

// limit returns a setting for which a negative number means none.
func (t *storedTopic) limit(setting string, otherwise int64) int64 {
	value, err := strconv.ParseInt(t.Configs[setting], 10, 64)
	if err != nil {
		return otherwise
	}
	if value < 0 {
		return never
	}
	return value
}

func orNever(limit int64) int64 {
	if limit == 0 {
		return never
	}
	return limit
}

// after adds an age to a time, either of which may be never.
func after(millis, age int64) int64 {
	if millis > never-age {
		return never
	}
	return millis + age
}

// forgetProducers drops the plain producers whose records have expired, which kfake keeps for ever.
func (c *cleaner) forgetProducers(starts map[string]int64) error {
	var stored storedWindows
	if err := readJSON(windowsPath(c.dir), &stored); err != nil {
		return err
	}
	stored.Windows = slices.DeleteFunc(stored.Windows, func(w *window) bool {
		start, exists := starts[folderOf(c.dir, w.Topic, int32(w.Partition))]
		return !exists || !slices.ContainsFunc(w.Batches[:w.Count], func(s sequence) bool { return s.Offset >= start })
	})
	producers, err := readProducers(producersPath(c.dir))
	if err != nil {
		return err
	}
	return writeProducers(c.dir, producers, stored.Windows)
}
