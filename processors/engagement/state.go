package engagement

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/crowdstream/crowdstream/processors"
	"github.com/crowdstream/crowdstream/processors/engagement/repeats"
	"github.com/crowdstream/crowdstream/schemas"
)

// regressionTable has one entry, whose key is the name of the model that wrote the shard.
const regressionTable = "regression"

// Open implements processors.Processor. Users stay in the archive until their next event.
func (p *Processor) Open(number int, archive processors.Archive) error {
	return p.load(number, archive, true)
}

// Mirror implements processors.Processor. The archive is kept, to answer for the shard's users.
func (p *Processor) Mirror(number int, archive processors.Archive) error {
	return p.load(number, archive, false)
}

func (p *Processor) load(number int, archive processors.Archive, owned bool) error {
	if err := p.checkShard(number); err != nil {
		return err
	}
	s, entries, err := p.read(archive, owned)
	if err != nil {
		return fmt.Errorf("reading shard %d: %w", number, err)
	}
	// Until the end, queries go on finding the shard's users as they were.
	if err := p.put(number, entries, true); err != nil {
		p.shards[number].Store(nil)
		return err
	}
	p.shards[number].Store(s)
	return nil
}

// read returns a shard and its shared entries.
func (p *Processor) read(archive processors.Archive, owned bool) (s *shard, shared []schemas.Entry, err error) {
	s = &shard{owned: owned, users: newUsers(archive, p.interest.Width()), erasures: newErasures()}
	if archive != nil {
		if shared, err = p.readShared(archive); err != nil {
			return nil, nil, err
		}
	}
	if !owned {
		return s, shared, nil
	}
	// Every commit stores the regression, so a shard without one has no users.
	s.users.partial = len(shared) > 0
	if s.repeats, err = repeats.Open(archive, len(p.shards)); err != nil || archive == nil {
		return s, shared, err
	}
	return s, shared, s.erasures.load(archive)
}

func (p *Processor) readShared(archive processors.Archive) (entries []schemas.Entry, err error) {
	names := []string{regressionTable}
	for _, table := range p.tables() {
		names = append(names, table.Name())
	}
	for _, name := range names {
		err := processors.ScanAll(archive, name, func(key string, value []byte) error {
			entries = append(entries, schemas.Entry{Table: name, Key: strings.Clone(key), Value: bytes.Clone(value)})
			return p.checkModel(name, key)
		})
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// Merge implements processors.Processor.
func (p *Processor) Merge(number int, entries []schemas.Entry) error {
	if err := p.checkShard(number); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := p.checkModel(entry.Table, entry.Key); err != nil {
			return fmt.Errorf("mirroring shard %d: %w", number, err)
		}
	}
	return p.put(number, entries, false)
}

// put takes a shard's shared entries. If they are the whole of them, all others are forgotten.
func (p *Processor) put(number int, entries []schemas.Entry, whole bool) error {
	tally := p.regression.Load().tallies[number]
	if whole {
		tally = newTally(p.formula)
	}
	for _, entry := range entries {
		if entry.Table == regressionTable {
			tally = newTally(p.formula)
			if err := tally.decode(entry.Value); err != nil {
				return fmt.Errorf("shard %d: the regression is damaged: %w", number, err)
			}
		}
	}
	p.regression.publish(number, tally, 0)
	for _, table := range p.tables() {
		if err := table.Put(number, entries, whole); err != nil {
			return fmt.Errorf("shard %d: %w", number, err)
		}
	}
	return nil
}

func (p *Processor) regressionEntry(value []byte) schemas.Entry {
	return schemas.Entry{Table: regressionTable, Key: string(p.config.Model), Value: value}
}

func (p *Processor) checkModel(table, key string) error {
	if table == regressionTable && key != string(p.config.Model) {
		return fmt.Errorf("its state was learned by model %q, not %q: use that model, or reset the state", key, p.config.Model)
	}
	return nil
}

func (p *Processor) checkShard(number int) error {
	if number < 0 || number >= len(p.shards) {
		return fmt.Errorf("there is no shard %d among %d", number, len(p.shards))
	}
	return nil
}
