package kafka

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// repair starts a producer, and ends a hanging transaction as it was decided. It can be cut at
// any point, and the next one finishes it:
//
//  1. Starting a producer makes the coordinator forget the decision, so that is first noted in Kafka.
//  2. An empty transaction over the same partitions gives them their end markers.
//  3. If that was cut short, Kafka aborts it and the records with it. They are still in the log,
//     so they are published again from there.
type repair struct {
	*producer
	writes   []Partition
	verdicts map[opening]verdict
	// known holds the producer ids that the transactional id is known to have had. It gets a new
	// one when it has expired, or its epochs have run out.
	known map[int64]bool
}

func (r *repair) run(ctx context.Context) error {
	// A round that writes is checked by the next, since its own transaction can hang too.
	const rounds = 5
	for range rounds {
		if finished, err := r.round(ctx); finished || err != nil {
			return err
		}
	}
	return failed("repairing transaction "+*r.transactionalID, errStillOpen)
}

func (r *repair) round(ctx context.Context) (finished bool, err error) {
	var last transactionState
	err = r.client.retry(ctx, r.starting(), func() (err error) {
		if last, err = r.noteDecision(ctx); err != nil {
			return err
		}
		return r.startOnce(ctx)
	})
	if err != nil {
		return false, err
	}
	if err := r.loadNotes(ctx); err != nil {
		return false, err
	}
	hanging, err := r.findHanging(ctx)
	if err != nil {
		return false, err
	}
	if len(hanging) > 0 {
		return false, r.end(ctx, hanging, last)
	}
	lost, err := r.lostBatches(ctx)
	if err != nil {
		return false, err
	}
	if len(lost) == 0 {
		return true, r.note(ctx, r.unrepaired(), repaired)
	}
	r.client.logger.Load().Warn("publishing again what Kafka aborted after it was committed", "transaction", *r.transactionalID)
	if err := r.saveNotes(ctx); err != nil {
		return false, err
	}
	return false, r.Publish(ctx, lost)
}

// findHanging returns what this producer id has left open, and fails if an earlier one has left any.
func (r *repair) findHanging(ctx context.Context) ([]opening, error) {
	home, err := r.locate(ctx, r.writes[0])
	if err != nil {
		return nil, err
	}
	hanging, err := r.findOpen(ctx, r.writes, func(in Partition, seen activeProducer) bool {
		if seen.ProducerID == r.id {
			return seen.ProducerEpoch <= int32(r.epoch)
		}
		return in == home || r.known[seen.ProducerID]
	})
	if err != nil {
		return nil, err
	}
	for _, open := range hanging {
		if open.ProducerID != r.id {
			return nil, r.refuseEarlier(ctx, open)
		}
	}
	return hanging, nil
}

// refuseEarlier leaves a transaction to the operator, since an end marker ends only one of its own producer id.
func (r *repair) refuseEarlier(ctx context.Context, open opening) error {
	err := r.client.retry(ctx, r.starting(), func() error {
		now, err := r.describeTransaction(ctx)
		if err == nil && now.producerID != r.id {
			return kerr.ProducerFenced // the other producer may be a later one, and at work
		}
		return err
	})
	if err != nil {
		return err
	}
	switch r.verdicts[open] {
	case unknown:
		return r.refuse(open, undecided)
	case aborted:
		return r.refuse(open, "under a producer id that is no longer in use: abort it with kafka-transactions.sh")
	}
	return r.refuse(open, "under a producer id that is no longer in use: abort it with kafka-transactions.sh, "+
		"and the next start will publish its records again")
}

const undecided = "and Kafka does not say how it was decided: end it with kafka-transactions.sh"

func (r *repair) refuse(open opening, why string) error {
	return fmt.Errorf("a transaction of %s (producer %d) hangs in %s partition %d from offset %d, %s",
		*r.transactionalID, open.ProducerID, open.Topic, open.Number, open.Offset, why)
}

// transactionState is what the coordinator knows of an id's last transaction.
type transactionState struct {
	state      string
	producerID int64
	epoch      int16
}

func (r *repair) describeTransaction(ctx context.Context) (last transactionState, err error) {
	id := *r.transactionalID
	request := &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{id}}
	err = ask(ctx, r.client, transactionCoordinator(id), request, func(reply *kmsg.DescribeTransactionsResponse) (err error) {
		for _, found := range reply.TransactionStates {
			last = transactionState{found.State, found.ProducerID, found.ProducerEpoch}
			if found.ErrorCode == 0 {
				r.known[found.ProducerID] = true
			}
			err = except(errorOf(found.ErrorCode), kerr.TransactionalIDNotFound)
		}
		return err
	})
	return last, err
}

// noteDecision notes how the last transaction was decided, if it hangs anywhere.
func (r *repair) noteDecision(ctx context.Context) (transactionState, error) {
	last, err := r.describeTransaction(ctx)
	if err != nil {
		return last, err
	}
	decision := committed
	switch last.state {
	case "PrepareCommit", "PrepareAbort", "PrepareEpochFence":
		return last, kerr.ConcurrentTransactions
	case "CompleteAbort":
		decision = aborted
	case "CompleteCommit":
	default:
		return last, nil
	}
	hanging, err := r.findOpen(ctx, r.writes, upTo(last.producerID, last.epoch))
	if err != nil || len(hanging) == 0 {
		return last, err
	}
	// What is open might be the next transaction of a producer that is still at work. A coordinator
	// that has been replaced would not know, so another broker must name the one to ask.
	coordinator := transactionCoordinator(*r.transactionalID)
	r.client.cluster.distrust(coordinator, r.client.cluster.address(coordinator))
	if now, err := r.describeTransaction(ctx); err != nil || now != last {
		return now, cmp.Or(err, error(kerr.ConcurrentTransactions))
	}
	if err := r.loadNotes(ctx); err != nil {
		return last, err
	}
	return last, r.note(ctx, hanging, decision)
}

// end gives partitions the end marker that they missed. An abort is left to the next start.
func (r *repair) end(ctx context.Context, hanging []opening, beforeStart transactionState) error {
	// The earlier producer may have committed just before the start. An abort would have raised the epoch further.
	justCommitted := (beforeStart.state == "Ongoing" || beforeStart.state == "CompleteCommit") && r.epoch == beforeStart.epoch+1
	commit := true
	for _, open := range hanging {
		if r.verdicts[open] == unknown && justCommitted {
			r.verdicts[open] = committed
		}
		if r.verdicts[open] == unknown {
			return r.refuse(open, undecided)
		}
		commit = commit && r.verdicts[open] != aborted
	}
	r.client.logger.Load().Warn("ending a transaction that Kafka left hanging", "transaction", *r.transactionalID, "commit", commit)
	if err := r.saveNotes(ctx); err != nil {
		return err
	}
	if err := r.begin(ctx, partitionsOf(hanging)); err != nil || !commit {
		return err
	}
	return r.commit(ctx)
}
