package consumers

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/crowdstream/crowdstream/consumers/kafka"
)

// simLog is Kafka in memory, with a fault before or after each request of a transaction.
type simLog struct {
	random *rand.Rand
	// call runs a request, and may fail it, lose its reply, or let others run first.
	call   func(unavailable error, request func() error) error
	topics map[string][]*simPartition
	epochs map[string]int
	open   map[string]*simTransaction
	// unfenced lets stale producers go on writing.
	unfenced bool
}

type simPartition struct{ records []simRecord }

type simRecord struct {
	kafka.Record
	transaction *simTransaction
}

type simTransaction struct{ decided, committed bool }

var committedAlone = &simTransaction{decided: true, committed: true}

func (p *simPartition) add(record kafka.Record, transaction *simTransaction) {
	record.Offset = int64(len(p.records))
	p.records = append(p.records, simRecord{record, transaction})
}

func (l *simLog) Describe(_ context.Context, name string) (kafka.Topic, error) {
	return kafka.Topic{ID: name, Partitions: len(l.topics[name])}, nil
}

func (l *simLog) Delete(_ context.Context, names ...string) (err error) {
	for i := 0; i < len(names) && err == nil; i++ {
		err = l.call(kafka.ErrUnavailable, func() error {
			delete(l.topics, names[i])
			return nil
		})
	}
	return err
}

func (l *simLog) Ensure(_ context.Context, specs ...kafka.TopicSpec) (err error) {
	for i := 0; i < len(specs) && err == nil; i++ {
		err = l.call(kafka.ErrUnavailable, func() error {
			for len(l.topics[specs[i].Name]) < specs[i].Partitions {
				l.topics[specs[i].Name] = append(l.topics[specs[i].Name], &simPartition{})
			}
			return nil
		})
	}
	return err
}

func (l *simLog) Bounds(_ context.Context, topic string, partition int32) (bounds kafka.Bounds, err error) {
	err = l.call(kafka.ErrUnavailable, func() error {
		bounds.End = int64(len(l.topics[topic][partition].records))
		return nil
	})
	return bounds, err
}

func (l *simLog) AllBounds(ctx context.Context, topic string, partitions int) (all []kafka.Bounds, err error) {
	all = make([]kafka.Bounds, partitions)
	for partition := 0; partition < partitions && err == nil; partition++ {
		all[partition], err = l.Bounds(ctx, topic, int32(partition))
	}
	return all, err
}

func (l *simLog) Fetch(_ context.Context, from kafka.FetchRequest) (fetched kafka.Fetched, err error) {
	err = l.call(kafka.ErrUnavailable, func() error {
		records := l.topics[from.Topic][from.Partition].records
		for fetched.Stable < int64(len(records)) && records[fetched.Stable].transaction.decided {
			fetched.Stable++
		}
		end := min(fetched.Stable, from.Offset+1+l.random.Int64N(6))
		for fetched.Next = from.Offset; fetched.Next < end; fetched.Next++ {
			if record := records[fetched.Next]; record.transaction.committed {
				fetched.Records = append(fetched.Records, record.Record)
			}
		}
		return nil
	})
	return fetched, err
}

func (l *simLog) Publisher(_ context.Context, id string, _ ...kafka.Partition) (kafka.Publisher, error) {
	publisher := &simPublisher{log: l, id: id}
	return publisher, l.call(kafka.ErrUnavailable, func() error {
		if open := l.open[id]; open != nil {
			open.decided = true
		}
		l.epochs[id]++
		publisher.epoch = l.epochs[id]
		return nil
	})
}

type simPublisher struct {
	log   *simLog
	id    string
	epoch int
}

func (p *simPublisher) Publish(_ context.Context, batches []kafka.Batch) error {
	transaction := &simTransaction{}
	for _, batch := range batches {
		err := p.request(func() error {
			p.log.open[p.id] = transaction
			records, err := batch.Records()
			partitions := p.log.topics[batch.Topic]
			for _, record := range records {
				partitions[batch.Partition%len(partitions)].add(record, transaction)
			}
			return err
		})
		if err != nil {
			transaction.decided = transaction.decided || p.log.unfenced
			return err
		}
	}
	err := p.request(func() error {
		*transaction = *committedAlone
		return nil
	})
	transaction.decided = transaction.decided || p.log.unfenced
	return err
}

func (p *simPublisher) request(apply func() error) error {
	return p.log.call(kafka.ErrUnavailable, func() error {
		if p.epoch != p.log.epochs[p.id] && !p.log.unfenced {
			return fmt.Errorf("%w: producer fenced", kafka.ErrUnavailable)
		}
		return apply()
	})
}
