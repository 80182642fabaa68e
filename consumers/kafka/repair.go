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
	hanging, err := r.findOpen(ctx, r.id, r.epoch, r.writes)
	if err != nil {
		return false, err
	}
	if err := r.loadNotes(ctx); err != nil {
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
	hanging, err := r.findOpen(ctx, last.producerID, last.epoch, r.writes)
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
			return fmt.Errorf("a transaction of %s (producer %d) hangs in %s partition %d, "+
				"and Kafka does not say how it was decided: end it with kafka-transactions.sh",
				*r.transactionalID, r.id, open.Topic, open.Number)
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
