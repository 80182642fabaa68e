package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
)

var (
	// ErrUnavailable marks a failure that may pass, being fenced included. The call may still
	// have taken effect. Any other error needs an operator.
	ErrUnavailable = errors.New("a Kafka request failed")
	// ErrNoTopic means that the topic does not exist.
	ErrNoTopic = errors.New("the topic does not exist")

	errSilent      = errors.New("it does not answer")
	errHungUp      = errors.New("it hung up")
	errReplaced    = errors.New("it had not answered when the cluster gave its work to another")
	errNoBroker    = errors.New("no broker answers")
	errStale       = passing{errors.New("its metadata is out of date")}
	errNoPartition = passing{errors.New("the reply left out the partition")}
)

// passing marks a failure that has no code in the protocol, and is worth another attempt.
type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

// unanswered marks the failure of a request that the broker may have received.
type unanswered struct{ error }

func (u unanswered) Unwrap() error { return u.error }

// lasting marks a refusal that is no longer doubtful, so that an outer retry does not wait again.
type lasting struct{ error }

func (l lasting) Unwrap() error { return l.error }

// brokerError names the broker that an error came from.
type brokerError struct {
	address string
	cause   error
}

func (b brokerError) Error() string { return "broker " + b.address + ": " + b.cause.Error() }

func (b brokerError) Unwrap() error { return b.cause }

// mayPass reports whether the same request can succeed later. The protocol's table leaves out
// CONCURRENT_TRANSACTIONS, which means that the last transaction is still ending.
func mayPass(err error) bool {
	return errors.As(err, new(passing)) || kerr.IsRetriable(err) || errors.Is(err, kerr.ConcurrentTransactions)
}

// doubtful reports a refusal that is permanent only if it lasts. A broker that is starting, or
// cannot reach its store of credentials, refuses those that Connect has seen accepted.
func doubtful(err error) bool {
	return isAny(err, kerr.SaslAuthenticationFailed, kerr.UnknownServerError) && !errors.As(err, new(lasting))
}

// outdated are final for a request, but not for a caller that starts again: with a new
// producer, from offsets that it has checked, or in the group's next generation.
var outdated = []error{
	kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidProducerIDMapping, kerr.UnknownProducerID,
	kerr.InvalidTxnState, kerr.TransactionAbortable, kerr.TransactionCoordinatorFenced,
	kerr.OutOfOrderSequenceNumber, kerr.DuplicateSequenceNumber,
	kerr.OffsetOutOfRange,
	kerr.RebalanceInProgress, kerr.IllegalGeneration, kerr.UnknownMemberID, kerr.MemberIDRequired,
	context.Canceled, context.DeadlineExceeded,
}

// failed gives a request's last error to its caller, as ErrUnavailable unless it is permanent.
func failed(what string, err error) error {
	if errors.Is(err, ErrUnavailable) {
		return err
	}
	if mayPass(err) || isAny(err, outdated...) {
		return fmt.Errorf("%w: %s: %w", ErrUnavailable, what, err)
	}
	return fmt.Errorf("%s: %w", what, err)
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

func errorOf(code int16) error { return kerr.ErrorForCode(code) }

// explained is errorOf with the broker's own words, if it gave any.
func explained(code int16, message *string) error {
	err := errorOf(code)
	if err == nil || text(message) == "" {
		return err
	}
	return fmt.Errorf("%w (%s)", err, *message)
}

// except returns nil for the error that says that there was nothing to do.
func except(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}
