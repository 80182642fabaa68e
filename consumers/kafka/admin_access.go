package kafka

import (
	"context"
	"errors"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// This file asks what Kafka would allow, and changes nothing. Listing ACLs would take a right on
// the whole cluster, and would not cover other authorizers. Where Kafka has no dry run, a request
// that can have no effect stands in for one: Kafka checks the permission before all else.

// Operation is what an ACL allows, as kafka-acls.sh spells it.
type Operation string

// The operations on topics.
const (
	Describe Operation = "Describe"
	Read     Operation = "Read"
	Write    Operation = "Write"
	Create   Operation = "Create"
	Delete   Operation = "Delete"
)

var operationBits = map[Operation]kmsg.ACLOperation{
	Describe: kmsg.ACLOperationDescribe,
	Read:     kmsg.ACLOperationRead,
	Write:    kmsg.ACLOperationWrite,
	Delete:   kmsg.ACLOperationDelete,
}

// May reports whether the user may do something to a topic, which need not exist.
func (c *Client) May(ctx context.Context, operation Operation, topic string) (bool, error) {
	if operation == Create {
		// A right on the cluster allows this too, so the topic's own rights do not tell.
		return allowed(c.couldCreate(ctx, topic), kerr.TopicAuthorizationFailed)
	}
	metadata, err := c.topicMetadata(ctx, []string{topic})
	if err != nil {
		return false, err
	}
	const untold = math.MinInt32
	for _, found := range metadata.Topics {
		rights := found.AuthorizedOperations
		if found.ErrorCode == kerr.TopicAuthorizationFailed.Code || (rights != untold && rights&(1<<operationBits[operation]) == 0) {
			return false, nil
		}
	}
	return true, nil
}

// MayTransact reports whether the user may write under a transactional id. It fences nobody.
func (c *Client) MayTransact(ctx context.Context, id string) (bool, error) {
	const nobody = math.MaxInt64
	request := &kmsg.EndTxnRequest{TransactionalID: id, ProducerID: nobody}
	return c.probe(ctx, request, kerr.TransactionalIDAuthorizationFailed, func(reply kmsg.Response) int16 {
		return reply.(*kmsg.EndTxnResponse).ErrorCode
	})
}

// MayDeleteGroup reports whether the user may delete a group. Deleting none of its offsets takes the same right.
func (c *Client) MayDeleteGroup(ctx context.Context, id string) (bool, error) {
	return c.probe(ctx, &kmsg.OffsetDeleteRequest{Group: id}, kerr.GroupAuthorizationFailed, func(reply kmsg.Response) int16 {
		return reply.(*kmsg.OffsetDeleteResponse).ErrorCode
	})
}

// DeletesTopics reports the cluster's delete.topic.enable. It asks under a prefix that the user has rights on.
func (c *Client) DeletesTopics(ctx context.Context, prefix string) (bool, error) {
	impossible := prefix + " no topic has a space in its name"
	return allowed(c.deleteTopics(ctx, []string{impossible}), kerr.TopicDeletionDisabled)
}

// Validate returns the error, other than a missing permission, that creating the topics would.
func (c *Client) Validate(ctx context.Context, specs ...TopicSpec) error {
	if len(specs) == 0 {
		return nil
	}
	return except(c.create(ctx, specs, c.dryRun), kerr.TopicAuthorizationFailed)
}

func (c *Client) probe(ctx context.Context, request kmsg.Request, denial *kerr.Error, codeOf func(kmsg.Response) int16) (bool, error) {
	var answer error
	err := c.administer(ctx, "checking a permission", request, func(reply kmsg.Response) error {
		answer = kerr.ErrorForCode(codeOf(reply))
		return nil
	})
	return allowed(errors.Join(err, answer), denial)
}

// allowed takes any answer of Kafka's but the denial for a yes.
func allowed(err error, denial *kerr.Error) (bool, error) {
	var answer *kerr.Error
	if err == nil || errors.As(err, &answer) {
		return answer != denial, nil
	}
	return false, err
}
